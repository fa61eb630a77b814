"""Rebuilds models/starter.model from the public corpora: python -m benchmarks.accuracy_starter

Also builds the starters that the benchmarks judge with, each without the senders that it judges.
"""

import os
import re
import tempfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from benchmarks.corpora import corpus
from spamfilterd.features.facts import read_address
from spamfilterd.learning.labels import Example, Label
from spamfilterd.learning.learner import starter_path
from spamfilterd.learning.starter import Starter
from spamfilterd.learning.starter_fit import Sample, fit_starter
from spamfilterd.message.parse import parse
from spamfilterd.message.record import Message


class Use(NamedTuple):
    """How many messages each class of a corpus counts as, and the fold that it is in."""

    words: int
    facts: int
    fold: int | None  # None splits it by sender


# The sets that are most like a person's mail count most. Those without real senders teach few facts, or none.
SOURCES = {
    "household": Use(1000, 500, None),
    "bulk-wanted": Use(1000, 400, None),
    "scams": Use(500, 450, 0),
    "industrypack": Use(500, 600, 1),
    "osst": Use(500, 200, 2),
    "gmail-spam": Use(500, 0, 3),
    "transactional": Use(1000, 100, 4),
    "templates": Use(100, 30, 2),
    "r-help-es": Use(500, 100, 3),
    "bounces": Use(500, 100, 1),
    "blinux": Use(500, 200, 0),
    "assassin": Use(500, 400, 2),
    "driverdev": Use(500, 200, 4),
    "jailhouse": Use(500, 100, 3),
}
FOLDS = 5
MOST_OF_A_CLASS = 1500  # messages from one corpus
MODERN_WANTED = ("household", "bulk-wanted", "templates")
# Wanted mail that speaks to a customer is scarce. Unless it counts for more, "you" and "please" are learnt as spam.
CUSTOMER_WEIGHT = 16
SMALL_FIRM_SHARE = 0.1
# Public mail has next to no notes from friends, so any would be taken for spam from a free-mail address.
NOTES_WEIGHT = 12
NOTE_WRITERS = ("assassin", "driverdev", "jailhouse")
OLD_SPAM_SHARE = 0.3  # of its weight, since the spam of 2002 looks much like today's wanted newsletters
HELD_OUT_EVERY = 20  # of assassin, for the demo and the tests
NEAR_DUPLICATE = 0.5  # the Jaccard similarity of two texts' runs of three words
SCRATCH = cache(tempfile.TemporaryDirectory)

_ENGLISH = re.compile(r"(?i)\b(?:your|you|the)\b")
# What collectors and lists wrote into the mail, which tells the corpus and so the label.
_TRACES = re.compile(
    r"(?i)[\w.@-]{0,40}(?:example\.(?:org|com)|baddomain\.com)|redacted|john doe|\[(?:industrypack-devel|osst-users)\]"
    r"|_{20,}+\n[^\n]* mailing list\n[\s\S]*"
)


@cache
def examples(name: str) -> list[Example]:
    return [
        Example(parse(path.read_bytes()), Label.TOLD_SPAM if spam else Label.TOLD_HAM) for spam, path in corpus(name)
    ]


def sender_of(message: Message) -> str:
    return read_address(message.sender).account or message.subject


def fold_of(message: Message) -> int:
    return zlib.crc32(sender_of(message).encode()) % FOLDS


def _runs(message: Message) -> frozenset[tuple[str, ...]]:
    words = ["", "", *re.findall(r"\w+", f"{message.subject} {message.text}".lower()), ""]
    return frozenset(zip(words, words[1:], words[2:], strict=False))


@cache
def _held_out_runs() -> tuple[list[frozenset[tuple[str, ...]]], frozenset[tuple[str, ...]]]:
    held_out = [_runs(example.message) for example in examples("assassin")[::HELD_OUT_EVERY]]
    return held_out, frozenset().union(*held_out)


def _is_held_out(message: Message) -> bool:
    (held_out, anywhere), runs = _held_out_runs(), _runs(message)
    return len(runs & anywhere) >= NEAR_DUPLICATE * len(runs) and any(
        (shared := len(runs & other)) >= NEAR_DUPLICATE * (len(runs) + len(other) - shared) for other in held_out
    )


@cache
def _training_mail(name: str, spam: bool) -> list[Message]:
    """Evenly spread over the corpus, and without the held-out mail and its near duplicates."""
    mail = [message for message, label in examples(name) if label.spam == spam]
    return [
        replace(message, subject=_TRACES.sub(" ", message.subject), text=_TRACES.sub(" ", message.text))
        for message in mail[:: 1 + len(mail) // MOST_OF_A_CLASS]
        if name != "assassin" or not _is_held_out(message)
    ]


def _samples(name: str, spam: bool, without: Collection[str]) -> Iterator[Sample]:
    use, mail = SOURCES[name], [each for each in _training_mail(name, spam) if sender_of(each) not in without]
    # A sender counts by the root of its number of messages.
    counts = Counter(map(sender_of, mail))
    total = sum(count**0.5 for count in counts.values())
    for message in mail:
        share = counts[sender_of(message)] ** -0.5 / total * (OLD_SPAM_SHARE if name == "assassin" and spam else 1)
        rewritten = message.list_id and (" via " in message.sender or sender_of(message) in message.list_id)
        facts = 0 if rewritten else min(use.facts, 5 * len(mail)) * share
        small_firm = SMALL_FIRM_SHARE * facts if name in MODERN_WANTED and not spam else 0
        fold = fold_of(message) if use.fold is None else use.fold
        words = min(use.words, 8 * len(mail)) * share
        if not spam and name in (*MODERN_WANTED, "transactional"):
            words *= CUSTOMER_WEIGHT
        if name == "transactional" and len(_ENGLISH.findall(message.text)) > 1:  # one in fifty, and most of real mail
            words *= CUSTOMER_WEIGHT
        yield Sample(message, spam, fold, words, facts, small_firm)


def _notes(names: Collection[str], without: Collection[str]) -> Iterator[Sample]:
    """Those who post to lists from free-mail, as if each wrote a note in webmail. Half have a link, and none words."""
    posts = {
        message.sender: message
        for name in NOTE_WRITERS
        if name in names
        for message in _training_mail(name, False)
        if "list-post" in message.header_names
        and read_address(message.sender).group == "free"
        and sender_of(message) not in without
    }
    for number, post in enumerate(posts.values()):
        link = post.links.partition("\n")[0] if number % 2 else ""
        note = Message(
            sender=post.sender,
            recipients="user@example.org",
            header_names="from to subject",
            structure="multipart/alternative text/plain text/html" if number % 3 else "text/html",
            links=link,
            link_count=int(bool(link)),
        )
        yield Sample(note, False, number % FOLDS, word_weight=0, fact_weight=NOTES_WEIGHT / len(posts))


def build(without_corpus: str = "", without_senders: Collection[str] = ()) -> Starter:
    names = [name for name in SOURCES if name != without_corpus]
    samples = [each for name in names for spam in (False, True) for each in _samples(name, spam, without_senders)]
    return fit_starter([*samples, *_notes(names, without_senders)])


@cache
def starter_without(name: str, fold: int | None = None) -> str:
    """The path of a starter that has seen no sender of this corpus, or of this fold of it, in any corpus."""
    judged = [message for message, _ in examples(name) if fold is None or fold_of(message) == fold]
    path = f"{SCRATCH().name}/{name}-{fold}.model"
    build(name if fold is None else "", set(map(sender_of, judged))).save(path)
    return path


if __name__ == "__main__":
    build().save(starter_path())
    os.chmod(starter_path(), 0o644)
    print(f"wrote {starter_path()}, {os.path.getsize(starter_path()):,} bytes")
