"""Two weeks of a corpus, lived through `run --once` on a Maildir: python -m benchmarks.accuracy lived

Each day its share of the mail arrives, the filter runs, the person goes through the mail, and the filter runs again.
The settings are the defaults, and nothing is learnt beforehand. Only the clock and the starter are replaced.
"""

import io
import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import redirect_stdout
from email.utils import formatdate
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from benchmarks.accuracy_rows import Row, judging
from benchmarks.mailboxes import labelled_mail
from spamfilterd.cli.run import run_once
from spamfilterd.home import Home
from spamfilterd.sync.options import Options
from tests.support.cli import configure
from tests.support.users import MaildirUser

DAYS = 14
DAY = 86400.0


class Person(NamedTuple):
    """Each field is a probability."""

    reads: float = 1.0  # wanted mail
    trashes_read: float = 0.0
    drags_spam: float = 1.0  # the rest of the missed spam is trashed unread
    rescues: float = 1.0


PEOPLE = {
    "keeper": Person(),
    "deleter": Person(trashes_read=0.85),
    "skimmer": Person(reads=0.5, trashes_read=0.3, drags_spam=0.5),
    "blind": Person(trashes_read=1.0, rescues=0.0),
}
LEAST_CAUGHT = {"household": (80, 80, 65, 70), "inbox": (90, 90, 80, 85)}  # in %, for each person


class Outcome(NamedTuple):
    spam: int
    caught: int
    ham: int
    junked: int


def live(mail: list[tuple[bool, bytes]], person: Person, chance: random.Random) -> Outcome:
    now, junked = [time.time()], [0, 0]
    with tempfile.TemporaryDirectory() as folder, mock.patch("time.time", lambda: now[0]):
        user = MaildirUser(Path(folder, "Maildir"))
        user.create_folder("Junk")
        configure(Path(folder), settings="", main=user)

        def run_and_wait(seconds: float) -> None:
            with redirect_stdout(io.StringIO()):
                if run_once(Home(folder), Options(clock=time.time)):
                    raise RuntimeError("`run --once` failed")
            now[0] += seconds

        run_and_wait(60)
        for day in range(DAYS):
            today = range(day * len(mail) // DAYS, (day + 1) * len(mail) // DAYS)
            for number in today:
                user.deliver(
                    f"Received: by mx.example.org {_marker(number)}; {formatdate()}\n".encode() + mail[number][1]
                )
            run_and_wait(DAY / 2)
            in_junk = b"".join(held.raw.partition(b"\n")[0] for held in user.messages("Junk"))
            for number in today:
                spam, was_junked = mail[number][0], _marker(number).encode() in in_junk
                junked[spam] += was_junked
                _react(user, _marker(number), spam, was_junked, person, chance)
            run_and_wait(DAY / 2)
    spam = sum(spam for spam, _ in mail)
    return Outcome(spam, junked[True], len(mail) - spam, junked[False])


def _marker(number: int) -> str:
    return f"id lived{number}x"


def _react(user: MaildirUser, marker: str, spam: bool, junked: bool, person: Person, chance: random.Random) -> None:
    if spam and not junked:
        user.drag(marker, "Junk" if chance.random() < person.drags_spam else "Trash", "INBOX")
    elif junked and not spam and chance.random() < person.rescues:
        user.drag(marker, "INBOX", "Junk")
        user.set_flags(marker, "S", "INBOX")
    elif not spam and not junked and chance.random() < person.reads:
        user.set_flags(marker, "S", "INBOX")
        if chance.random() < person.trashes_read:
            user.drag(marker, "Trash", "INBOX")


def _rows(order: int) -> Iterator[Row]:
    for name, targets in LEAST_CAUGHT.items():
        mail = [
            (spam, raw.partition(b"\n")[2] if raw.startswith(b"From ") else raw) for spam, raw in labelled_mail(name)
        ]
        if order:
            random.Random(order).shuffle(mail)
        for (title, person), least in zip(PEOPLE.items(), targets, strict=True):
            with judging(name):
                found = live(mail, person, random.Random(order))
            caught, of = 100 * found.caught / found.spam, f"{found.caught} of {found.spam}"
            yield Row(f"{name}, {title}, spam caught %", caught, least=least, note=of)
            yield Row(f"{name}, {title}, wanted mail junked", found.junked, most=1, note=f"of {found.ham}")


def lived() -> Iterator[Row]:
    return _rows(order=0)


def lived_shuffled() -> Iterator[Row]:
    return _rows(order=1)
