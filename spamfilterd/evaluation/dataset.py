"""Labelled mail to evaluate on: an index, a CSV of texts, or the user's own. Bad input raises UserError."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple

from spamfilterd.errors import UserError
from spamfilterd.evaluation.replay import Item
from spamfilterd.evaluation.table import Entry, Layout, Table, read_table
from spamfilterd.filtering.event_text import counted
from spamfilterd.learning.contributions import LABEL_REASONS
from spamfilterd.learning.labels import Label
from spamfilterd.mailboxes import unpack
from spamfilterd.message.parse import from_text, parse
from spamfilterd.store.store import Store

Watch = Callable[[Sequence[Any]], Iterable[Any]]

# One is the filter's own verdict, and the other is mail that the filter is never asked about.
_NOT_TRUTH = (Label.LEFT_IN_JUNK, Label.SENT)
_CAPITALISED = re.compile("Spam|Ham|SPAM|HAM")
_LIKE_A_PATH = re.compile(r"[^\s:]*[/\\]\S+|\S+\.(?:eml|txt)")


class Dataset(NamedTuple):
    """In arrival order, or for a CSV in file order."""

    name: str
    kind: Literal["index", "csv", "mailbox"]
    items: list[Item]
    origins: list[str]  # where a person can find each
    notes: list[str]
    texts: list[str] | None = None  # of a CSV, as written
    labels: list[Label] | None = None  # of the user's own mail
    identities: list[bytes] | None = None

    @property
    def is_truth(self) -> list[bool]:
        """Whether each label is fit to judge a verdict by."""
        return [label not in _NOT_TRUTH for label in self.labels] if self.labels else [True] * len(self.items)


def read_dataset(path: str, layout: Layout, watch: Watch = iter) -> Dataset:
    """`watch` is handed an index's rows as their mail is read, to show progress."""
    if os.path.isdir(path):
        if not os.path.isfile(index := os.path.join(path, "index")):
            raise UserError(f"{path} is a folder with no file named index; give an index (`spam PATH` a line) or a CSV")
        path = index
    table = read_table(path, layout)
    if _lists_files(table, os.path.dirname(path)):
        return _index(path, table, watch)
    items = [Item(from_text(entry.value), entry.spam) for entry in table.entries]
    origins = [f"line {entry.line}" for entry in table.entries]
    return Dataset(path, "csv", items, origins, table.notes, texts=[entry.value for entry in table.entries])


def own_mail(store: Store) -> Dataset:
    with store.transaction(write=False):
        stored = store.examples.in_arrival_order()
        examples, identities = list(stored), stored.identities
    labels = [example.label for example in examples]
    notes = []
    if left := labels.count(Label.LEFT_IN_JUNK):
        notes.append(
            f"Learnt but not judged: {counted(left, 'spam')} that only the filter itself called spam. "
            "Those are the easy ones, so real recall is higher."
        )
    if sent := labels.count(Label.SENT):
        notes.append(f"Learnt but not judged: {counted(sent, 'message')} that you sent.")
    if weak := labels.count(Label.KEPT) + labels.count(Label.FOUND_IN_JUNK):
        notes.append(
            f"{weak:,} of the labels say only where the mail lay (read and kept, or in Junk); some may be wrong."
        )
    items = [Item(example.message, example.label.spam, label=example.label) for example in examples]
    origins = [f"{'Spam' if label.spam else 'Wanted'}, because {LABEL_REASONS[label]}." for label in labels]
    return Dataset("Your mail", "mailbox", items, origins, notes, labels=labels, identities=identities)


def _lists_files(table: Table, folder: str) -> bool:
    values = [entry.value.strip() for entry in table.entries[:20]]
    paths = sum(
        bool(_LIKE_A_PATH.fullmatch(value[:999])) or os.path.isfile(_located(folder, value)) for value in values
    )
    return table.spaced or 2 * paths > len(values)


def _located(folder: str, name: str) -> str:
    path = os.path.join(folder, name.strip())
    return path.replace("\\", "/") if "\\" in path and not os.path.exists(path) else path


def _index(path: str, table: Table, watch: Watch) -> Dataset:
    entries, notes = table.entries, list(table.notes)
    shouted = all(entry.label.isupper() for entry in entries)
    items = [
        Item(parse(_raw(path, entry)), entry.spam, shouted or not _CAPITALISED.match(entry.label))
        for entry in watch(entries)
    ]
    if unlearnt := [entry for entry, item in zip(entries, items, strict=True) if not item.learn]:
        notes.append(
            f"Scored and not learnt, because the label is capitalised: {counted(len(unlearnt), 'message')}, "
            f"from line {unlearnt[0].line} on."
        )
    return Dataset(path, "index", items, [entry.value.strip() for entry in entries], notes)


def _raw(index: str, entry: Entry) -> bytes:
    """A row is one message, even if its body quotes an mbox."""
    path = _located(os.path.dirname(index), entry.value)
    if not os.path.isfile(path):
        raise UserError(
            f"{index}: line {entry.line}: there is no file {path[:200]!r}; paths start from the index's own folder"
        )
    with open(path, "rb", buffering=0) as file:
        try:
            return unpack.read_message(file.fileno())
        except OSError as error:
            raise UserError(f"{index}: line {entry.line}: cannot read {path!r}: {error}") from error
