"""Real mailboxes for the benchmarks, and what they hold at the end."""

import hashlib
import itertools
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from email.utils import formatdate
from pathlib import Path

from benchmarks.corpora import corpus
from tests.support.dovecot import Dovecot
from tests.support.users import ImapUser, MaildirUser, User

KINDS = {"maildir": None, "dovecot": None, "dovecot-without-move": "IMAP4rev1 IDLE UIDPLUS"}
_IDS = itertools.count()


@contextmanager
def mailbox(kind: str, folder: Path) -> Iterator[User]:
    if kind == "maildir":
        yield MaildirUser(folder / "Maildir")
        return
    with Dovecot(capabilities=KINDS[kind]) as server, closing(ImapUser(server)) as user:
        yield user


def labelled_mail(name: str) -> list[tuple[bool, bytes]]:
    return [(spam, path.read_bytes()) for spam, path in corpus(name)]


def just_received(raw: bytes) -> bytes:
    """With a Received field of now on top, since mail that is old by that date is never junked.

    It has an id, as a server's does, or a spam sent twice within a second would count as one delivery.
    """
    if raw.startswith(b"From "):
        raw = raw.partition(b"\n")[2]
    return f"Received: by mx.example.org id {next(_IDS)}; {formatdate()}\n".encode() + raw


def fingerprint(raw: bytes) -> bytes:
    """Of all the bytes but carriage returns, which an IMAP server adds."""
    return hashlib.sha256(raw.replace(b"\r", b"")).digest()


def contents(user: User) -> dict[bytes, list[tuple[str, str]]]:
    """The folder and flags of each copy of each message."""
    found = defaultdict(list)
    for held in user.messages():
        found[fingerprint(held.raw)].append((held.folder, held.flags))
    return found
