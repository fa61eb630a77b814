"""`spamfilterd learn`. One piped message usually ends in `entry`, which hands it to the running daemon."""

import functools
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import NamedTuple

import click

from spamfilterd.cli.common import HOME_OPTION, JOBS_OPTION, current_home, warn
from spamfilterd.cli.numbers import labelled_examples, numbered_event, split_numbers
from spamfilterd.errors import UserError
from spamfilterd.filtering.bulk import spread
from spamfilterd.filtering.event_text import counted
from spamfilterd.filtering.filter import Filter
from spamfilterd.filtering.notes import TOLD, told_event
from spamfilterd.learning.labels import Label
from spamfilterd.mailboxes.files import Skip, Stored, skipped_text
from spamfilterd.mailboxes.history import FolderRoles, by_prefix, is_filed_as_spam
from spamfilterd.mailboxes.interface import Role
from spamfilterd.message.display import printable
from spamfilterd.message.identity import identity
from spamfilterd.store.examples import StoredExample
from spamfilterd.store.store import Store
from spamfilterd.training import refitting
from spamfilterd.training.teaching import forget, labelled_example, teach

# The labels that mail gets for lying in such a folder on the server. They are weak, since nobody saw it filed.
_BY_ROLE = {
    Role.JUNK: Label.FOUND_IN_JUNK,
    **dict.fromkeys((Role.INBOX, Role.ORDINARY, Role.ARCHIVE_OF_ALL), Label.KEPT),
}

Labeller = Callable[[Stored], Label | Skip]


class _Batch(NamedTuple):
    examples: list[StoredExample]
    to_forget: list[bytes]
    skips: list[Skip]
    errors: list[tuple[str, str]]  # path and cause


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH | NUMBER]...", type=click.Path(readable=False))
@click.option("--spam", is_flag=True, help="They are spam.")
@click.option("--ham", is_flag=True, help="They are wanted mail, but for those filed as spam inside a PATH.")
@click.option("--forget", "unlearn", is_flag=True, help="Drop their labels.")
@JOBS_OPTION
@HOME_OPTION
def command(paths: tuple[str, ...], spam: bool, ham: bool, unlearn: bool, jobs: int | None) -> int:
    """Label the message on stdin, or those at each PATH.

    It is in effect when this returns. Repeating it changes nothing, and the other label replaces the first.
    A PATH is a file, a folder of files, a Maildir, an mbox, or a zip or tar archive of them.
    A NUMBER is from `spamfilterd log`. No mail is moved.

    With no label, each message takes one from its Google Takeout labels, or from its folder in a Thunderbird,
    Apple Mail or Maildir tree.

    \b
    Examples:
      spamfilterd learn --spam < message.eml
      spamfilterd learn --spam 452
      spamfilterd learn --ham ~/Maildir/.Archive old.mbox
      spamfilterd learn takeout.zip
    """
    by_folder = not (spam or ham or unlearn)
    numbers, files = split_numbers(paths)
    if spam + ham + unlearn > 1 or (by_folder and (numbers or not paths)):
        raise click.UsageError("give exactly one of --spam, --ham and --forget, or name a mail export")
    if not paths and sys.stdin.isatty():
        raise click.UsageError("pipe a message in, or name a PATH")
    home = current_home()
    with ExitStack() as stack:
        store = stack.enter_context(Store(home))
        filter = stack.enter_context(Filter(home, refit=functools.partial(refitting.refit, jobs=jobs or 1)))
        if not paths:
            spool = stack.enter_context(tempfile.NamedTemporaryFile(dir=home.data_folder, prefix="stdin-"))
            shutil.copyfileobj(sys.stdin.buffer, spool)
            spool.flush()
            if not spool.tell():
                raise UserError("there is no message on stdin; pipe one in, or name a PATH")
        work = functools.partial(_prepare, None if unlearn else _labeller(files, spam, ham), time.time())
        counts: Counter[str] = Counter()
        skipped: Counter[Skip] = Counter()
        if numbers:
            _learn_numbered(filter, store, numbers, None if unlearn else spam, counts)
        sources = files if paths else [spool.name]
        for batch in spread(work, sources, jobs, subfolders=by_folder) if sources else ():
            for path, cause in batch.errors:
                warn(printable(f"{path if paths else path.replace(spool.name, 'stdin')}: {cause}"))
            skipped.update(batch.skips)
            _store(store, batch, counts)
        filter.apply_labels()
    if not counts["read"] and not counts["failed"]:
        where = printable(", ".join(paths)) or "the input"
        if skipped[Skip.NO_ROLE]:
            raise click.UsageError(f"{where} has no Takeout labels, inbox or Junk folder; give --spam or --ham")
        raise UserError(f"there are no messages to learn in {where}{f'. {skipped_text(skipped)}' if skipped else ''}")
    click.echo(_summary(counts, None if by_folder else "forget" if unlearn else "spam" if spam else "ham"))
    if skipped:
        click.echo(skipped_text(skipped))
    return int(bool(counts["failed"]))


def _learn_numbered(filter: Filter, store: Store, numbers: list[str], spam: bool | None, counts: Counter[str]) -> None:
    """With `spam` None, they are forgotten."""
    now, events = time.time(), [numbered_event(store, number) for number in numbers]
    if spam is None:
        batch = _Batch([], [event.identity for event in events], [], [])
    else:
        batch = _Batch(labelled_examples(filter, events, Label.TOLD_SPAM if spam else Label.TOLD_HAM, now), [], [], [])
    with store.transaction():
        _store(store, batch, counts)
        for event in events:
            store.events.add(told_event(event, TOLD[spam], now))


def _labeller(paths: Sequence[str], spam: bool, ham: bool) -> Labeller:
    if spam:
        return _as_spam
    if ham:
        return functools.partial(_as_ham, by_prefix(paths))
    return functools.partial(_by_role, FolderRoles(paths))


def _as_spam(_: Stored) -> Label:
    return Label.TOLD_SPAM


def _as_ham(named: Mapping[str, str], stored: Stored) -> Label | Skip:
    return Skip.FILED_AS_SPAM if is_filed_as_spam(stored, named) else Label.TOLD_HAM


def _by_role(roles: FolderRoles, stored: Stored) -> Label | Skip:
    role = roles.of(stored)
    return Skip.NO_ROLE if role is None else _BY_ROLE.get(role, Skip.SENT_OR_TRASHED)


def _prepare(labeller: Labeller | None, now: float, messages: list[Stored]) -> _Batch:
    """Without a `labeller`, the messages are to be forgotten."""
    batch = _Batch([], [], [], [])
    for stored in messages:
        if stored.error:
            batch.errors.append((stored.path, stored.error))
        elif stored.skip:
            batch.skips.append(stored.skip)
        elif labeller is None:
            batch.to_forget.append(identity(stored.raw))
        elif isinstance(label := labeller(stored), Skip):
            batch.skips.append(label)
        else:
            batch.examples.append(labelled_example(stored.raw, label, now))
    return batch


def _store(store: Store, batch: _Batch, counts: Counter[str]) -> None:
    with store.transaction():
        for kind in ("spam", "ham"):
            examples = [example for example in batch.examples if example.label.spam == (kind == "spam")]
            counts[kind] += teach(store, examples, taught_before=counts["spam"] + counts["ham"])
        counts["forget"] += forget(store, batch.to_forget)
    counts.update(read=len(batch.examples) + len(batch.to_forget), failed=len(batch.errors))


def _summary(counts: Counter[str], kind: str | None) -> str:
    unchanged = counts["read"] - counts["spam"] - counts["ham"] - counts["forget"]
    if kind == "forget":
        done, reason = f"Forgot {counted(counts[kind], 'message')}", "had no label"
    elif kind:
        done, reason = f"Learnt {counted(counts[kind], 'message')} as {kind}", "had that label already"
    else:
        done = f"Learnt {counted(counts['ham'], 'message')} as ham and {counts['spam']:,} as spam"
        reason = "had a label already"
    return f"{done}; {unchanged:,} {reason}." if unchanged else f"{done}."
