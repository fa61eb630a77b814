"""Where messages lie. A copy is one key in one folder; a move by anyone ends one copy and makes another."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

from spamfilterd.store.database import Database


class Status(IntEnum):
    """The values are stored."""

    DISCARDED = -1  # only marked as deleted, and accounted for
    SETTLED = 0
    AGED = 2  # never read by us: unread mail beyond the first run's limit, which `--backlog` takes
    FRESH = 3  # a further copy of a known message, which has yet to be explained
    FRESH_IN_NEW_FOLDER = 4
    DEFERRED = 5  # never read by us: history that waits for the next day's download budget


class Side(IntEnum):
    """The user's move from one side to another is a label. The values are stored."""

    OUTSIDE = 0
    JUNK = 1
    UNSURE = 2


FRESH = (Status.FRESH, Status.FRESH_IN_NEW_FOLDER)


class Copy(NamedTuple):
    folder: int
    key: str
    delivery: int | None  # None if it was only listed, or is a placeholder
    status: int
    seen_at: float
    side: int = Side.OUTSIDE  # a copy in Trash stays on the side that it came from
    date: float | None = None  # INTERNALDATE or mtime, which a move keeps; None if format 1 stored it
    marks: int = 0  # as they were when it was first read, and what we have added since
    synced: bool = False  # a sync tool put it here
    gone_at: float | None = None

    @property
    def fresh(self) -> bool:
        return self.status in FRESH


_SELECT = f"SELECT {', '.join(f'copies.{name}' for name in Copy._fields)} FROM"
_INSERT = f"INSERT OR REPLACE INTO copies ({', '.join(Copy._fields)}) VALUES ({', '.join('?' * len(Copy._fields))})"
_WITH_STATUS = """copies INDEXED BY copies_status WHERE status > 0 AND status = ? AND gone_at IS NULL
                  AND folder IN (SELECT id FROM folders WHERE account = ?)"""


class Copies:
    def __init__(self, db: Database) -> None:
        self.db = db

    def of(self, delivery: int) -> list[Copy]:
        """Also those that have lately gone."""
        return self._select("copies WHERE delivery = ?", delivery)

    def places(self, account: str, identity: bytes) -> list[tuple[str, str]]:
        """The folder and key of each copy of a message, as last seen."""
        query = """SELECT name, key FROM deliveries JOIN copies ON delivery = deliveries.id
                   JOIN folders ON folders.id = folder
                   WHERE identity = ? AND +deliveries.account = ? AND gone_at IS NULL"""
        return self.db.execute(query, (identity, account)).fetchall()

    def with_status(self, account: str, status: Status) -> list[Copy]:
        return self._select(_WITH_STATUS, status, account)

    def count_with_status(self, account: str, status: Status) -> int:
        return int(self.db.value(f"SELECT count(*) FROM {_WITH_STATUS}", status, account))

    def keys(self, folder: int) -> Iterable[tuple[str, bool]]:
        """Each key that the folder is thought to hold, and whether we have read its message."""
        query = "SELECT key, delivery NOT NULL FROM copies WHERE folder = ? AND gone_at IS NULL"
        return self.db.execute(query, (folder,))

    def unknown(self, folder: int, keys: Sequence[str]) -> list[str]:
        query = "SELECT key FROM copies WHERE folder = ? AND gone_at IS NULL AND key IN ({})"
        known = {key for (key,) in self.db.rows_in(query, keys, folder)}
        return [key for key in dict.fromkeys(keys) if key not in known]

    def turnover(self, folder: int, seen_by: float) -> tuple[int, int]:
        """How many of the copies that a folder held at that time are still there, and how many have lately gone."""
        query = "SELECT total(gone_at IS NULL), count(gone_at) FROM copies WHERE folder = ? AND seen_at <= ?"
        stayed, went = self.db.execute(query, (folder, seen_by)).fetchone()
        return int(stayed), int(went)

    def put(self, copies: Iterable[Copy]) -> None:
        self.db.executemany(_INSERT, copies)

    def replace(self, delivery: int, copies: Iterable[Copy]) -> None:
        self.db.execute("DELETE FROM copies WHERE delivery = ?", (delivery,))
        self.put(copies)

    def drop(self, copies: Iterable[Copy]) -> None:
        self.db.executemany("DELETE FROM copies WHERE folder = ? AND key = ?", (copy[:2] for copy in copies))

    def mark_gone(self, folder: int, keys: Iterable[str], now: float) -> None:
        query = "UPDATE copies SET gone_at = ? WHERE folder = ? AND key = ? AND gone_at IS NULL"
        self.db.executemany(query, ((now, folder, key) for key in keys))

    def drop_gone(self, account: str, before: float) -> None:
        query = "DELETE FROM copies WHERE gone_at < ? AND folder IN (SELECT id FROM folders WHERE account = ?)"
        self.db.execute(query, (before, account))

    def _select(self, source: str, *parameters: object) -> list[Copy]:
        return [Copy(*row) for row in self.db.execute(f"{_SELECT} {source}", parameters)]
