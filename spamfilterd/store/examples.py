"""The log of labels, and the extracted content that each was given on."""

import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple, overload

import msgspec

from spamfilterd.learning.labels import Example, Label
from spamfilterd.message.record import Message
from spamfilterd.store.database import Database

_WITH_CONTENT = "FROM labels JOIN examples USING (seq)"
_CORRECTION_WORTH = 3


class Lesson(NamedTuple):
    """A label ready to be stored."""

    identity: bytes
    label: Label
    arrived: float
    content: bytes

    @classmethod
    def of(cls, identity: bytes, label: Label, arrived: float, message: Message) -> "Lesson":
        return cls(identity, label, arrived, zlib.compress(msgspec.msgpack.encode(message), 1))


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

    def add(self, lesson: Lesson) -> bool:
        """False if the message already has a label that says as much, or one that this cannot overrule."""
        label = lesson.label
        with self.db.transaction():
            old = self.label(lesson.identity)
            if old is not None:
                changed_mind = label.certain and label.spam != old.spam
                if not changed_mind and label.strength <= old.strength:
                    return False
                self.forget(lesson.identity)
            worth = _CORRECTION_WORTH if label.correction else label.strength
            seq = self.db.execute(
                "INSERT INTO labels (identity, label, worth, replaces, arrived) VALUES (?, ?, ?, ?, ?)",
                (lesson.identity, label.value, worth, old is not None, lesson.arrived),
            ).lastrowid
            self.db.execute("INSERT INTO examples VALUES (?, ?)", (seq, lesson.content))
        return True

    def forget(self, identity: bytes) -> tuple[int, bool] | None:
        """If it had a label: that label's place in the log, and whether it replaced an earlier one."""
        found = self.db.execute("SELECT seq, replaces FROM labels WHERE identity = ?", (identity,)).fetchone()
        self.db.execute("DELETE FROM labels WHERE identity = ?", (identity,))
        return (found[0], bool(found[1])) if found else None

    def label(self, identity: bytes) -> Label | None:
        name = self.db.value("SELECT label FROM labels WHERE identity = ?", identity)
        return Label(name) if name else None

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

    def in_arrival_order(self) -> "StoredExamples":
        """Use it inside one transaction, so that no row goes missing meanwhile."""
        return StoredExamples(self.db, self.db.execute(f"SELECT seq, identity {_WITH_CONTENT} ORDER BY arrived, seq"))

    def certain(self, through: int, count: int) -> list[Example]:
        """The latest corrections, then the latest other certain labels."""
        query = f"SELECT seq, identity {_WITH_CONTENT} WHERE worth >= 2 AND seq <= ? ORDER BY worth DESC, seq DESC"
        return list(StoredExamples(self.db, self.db.execute(f"{query} LIMIT ?", (through, count))))

    def counts(self) -> dict[Label, int]:
        return {Label(name): n for name, n in self.db.execute(f"SELECT label, count(*) {_WITH_CONTENT} GROUP BY label")}

    def evict(self, limit: int) -> None:
        """Drops the weakest labels first, and the oldest among equals. A rescue loses its content only."""
        query = f"SELECT seq {_WITH_CONTENT} ORDER BY worth DESC, arrived DESC, seq DESC LIMIT -1 OFFSET ?"
        with self.db.transaction():
            excess = self.db.execute(query, (limit,)).fetchall()
            self.db.executemany("DELETE FROM examples WHERE seq = ?", excess)
            self.db.executemany(f"DELETE FROM labels WHERE seq = ? AND label != '{Label.RESCUED.value}'", excess)


class StoredExamples(Sequence[Example]):
    """Examples that are read when asked for, so that a full store need not fit in memory."""

    def __init__(self, db: Database, rows: Iterator[tuple[int, bytes]]) -> None:
        self._db = db
        self._rows = list(rows)

    @property
    def identities(self) -> list[bytes]:
        return [identity for _, identity in self._rows]

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int) -> Example: ...
    @overload
    def __getitem__(self, index: slice) -> list[Example]: ...
    def __getitem__(self, index: int | slice) -> Example | list[Example]:
        if isinstance(index, slice):
            return [self._read(seq) for seq, _ in self._rows[index]]
        return self._read(self._rows[index][0])

    def _read(self, seq: int) -> Example:
        return _example(*self._db.execute(f"SELECT label, content {_WITH_CONTENT} WHERE seq = ?", (seq,)).fetchone())
