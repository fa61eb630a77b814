"""The log of labels, and the extracted content that each was given on."""

import sqlite3
import zlib
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, overload

import msgspec

from spamfilterd.learning.labels import Example, Label
from spamfilterd.message.record import Message
from spamfilterd.store.database import Database
from spamfilterd.store.fits import Fits

_WITH_CONTENT = "FROM labels JOIN examples USING (seq)"


class StoredExample(NamedTuple):
    """A label ready to be stored."""

    identity: bytes
    label: Label
    arrived: float
    content: bytes
    cited: Sequence[str] = ()  # the Message-IDs that it claims to answer

    @classmethod
    def of(
        cls, identity: bytes, label: Label, arrived: float, message: Message, cited: Sequence[str] = ()
    ) -> StoredExample:
        return cls(identity, label, arrived, zlib.compress(msgspec.msgpack.encode(message), 1), cited)


class Entry(NamedTuple):
    """A label in the log, without its content."""

    seq: int
    label: Label


class Logged(NamedTuple):
    seq: int
    example: Example
    replaces: bool


def _example(label: str, content: bytes) -> Example:
    try:
        return Example(msgspec.msgpack.decode(zlib.decompress(content), type=Message), Label(label))
    except (zlib.error, ValueError, msgspec.DecodeError) as error:
        raise sqlite3.DatabaseError(f"an example is unreadable: {error}") from error


class Examples:
    def __init__(self, db: Database) -> None:
        self.db = db

    def add(self, example: StoredExample) -> bool:
        """False if the message already has a label that says as much, or one that this cannot overrule."""
        label = example.label
        with self.db.transaction():
            old = self.label(example.identity)
            if old is not None:
                if not label.overrules(old):
                    return False
                self.db.execute("DELETE FROM labels WHERE identity = ?", (example.identity,))
            seq = self.db.execute(
                "INSERT INTO labels (identity, label, replaces, arrived) VALUES (?, ?, ?, ?)",
                (example.identity, label.value, old is not None, example.arrived),
            ).lastrowid
            self.db.execute("INSERT INTO examples VALUES (?, ?)", (seq, example.content))
            if label.certain and label.spam:
                self.db.executemany(
                    "INSERT INTO spam_citations SELECT ?, value FROM contacts WHERE kind = 'message-id' AND value = ?",
                    ((seq, message_id) for message_id in set(example.cited)),
                )
        return True

    def forget(self, identity: bytes) -> bool:
        """Withdraws the message's label, and asks for a fit if that is what it takes. False if it had none."""
        with self.db.transaction():
            found = self.db.execute("SELECT seq, replaces FROM labels WHERE identity = ?", (identity,)).fetchone()
            if found:
                self.db.execute("DELETE FROM labels WHERE identity = ?", (identity,))
                Fits(self.db).note_forgotten(*found)
        return bool(found)

    def label(self, identity: bytes) -> Label | None:
        name = self.db.value("SELECT label FROM labels WHERE identity = ?", identity)
        return Label(name) if name else None

    def message(self, identity: bytes) -> Message | None:
        """What was read of it, if it is an example."""
        row = self.db.execute(f"SELECT label, content {_WITH_CONTENT} WHERE identity = ?", (identity,)).fetchone()
        return _example(*row).message if row else None

    def labels(self, identities: Sequence[bytes]) -> dict[bytes, Label]:
        rows = self.db.rows_in("SELECT identity, label FROM labels WHERE identity IN ({})", identities)
        return {identity: Label(name) for identity, name in rows}

    def latest(self) -> int:
        return int(self.db.value("SELECT seq FROM sqlite_sequence WHERE name = 'labels'") or 0)

    def count_between(self, after: int, through: int) -> int:
        return int(self.db.value("SELECT count(*) FROM examples WHERE seq > ? AND seq <= ?", after, through))

    def since(self, after: int) -> Iterator[Logged]:
        query = f"SELECT seq, label, content, replaces {_WITH_CONTENT} WHERE seq > ? ORDER BY seq"
        for seq, label, content, replaces in self.db.execute(query, (after,)):
            yield Logged(seq, _example(label, content), bool(replaces))

    def entries(self) -> list[Entry]:
        """In arrival order."""
        query = f"SELECT seq, label {_WITH_CONTENT} ORDER BY arrived, seq"
        return [Entry(seq, Label(name)) for seq, name in self.db.execute(query)]

    def read(self, entries: Sequence[Entry]) -> ExampleReader:
        """Use it inside one transaction with `entries`, so that no row goes missing meanwhile."""
        return ExampleReader(self.db, [entry.seq for entry in entries])

    def in_arrival_order(self) -> ExampleReader:
        return self.read(self.entries())

    def counts(self) -> dict[Label, int]:
        return {Label(name): n for name, n in self.db.execute(f"SELECT label, count(*) {_WITH_CONTENT} GROUP BY label")}

    def evict(self, seqs: Collection[int]) -> None:
        """A rescue loses its content only."""
        rows = [(seq,) for seq in seqs]
        with self.db.transaction():
            self.db.executemany("DELETE FROM examples WHERE seq = ?", rows)
            self.db.executemany(f"DELETE FROM labels WHERE seq = ? AND label != '{Label.RESCUED.value}'", rows)


class ExampleReader(Sequence[Example]):
    """Reads examples when they are asked for, so that a full store need not fit in memory."""

    def __init__(self, db: Database, seqs: list[int]) -> None:
        self._db, self._seqs = db, seqs

    @property
    def identities(self) -> list[bytes]:
        by_seq = dict(self._db.rows_in("SELECT seq, identity FROM labels WHERE seq IN ({})", self._seqs))
        return [by_seq[seq] for seq in self._seqs]

    def __len__(self) -> int:
        return len(self._seqs)

    @overload
    def __getitem__(self, index: int) -> Example: ...
    @overload
    def __getitem__(self, index: slice) -> list[Example]: ...
    def __getitem__(self, index: int | slice) -> Example | list[Example]:
        if isinstance(index, slice):
            return [self._read(seq) for seq in self._seqs[index]]
        return self._read(self._seqs[index])

    def _read(self, seq: int) -> Example:
        return _example(*self._db.execute(f"SELECT label, content {_WITH_CONTENT} WHERE seq = ?", (seq,)).fetchone())
