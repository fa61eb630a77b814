"""Our own moves. Each is written here before it is made, and marked done after."""

from enum import StrEnum
from typing import NamedTuple

from spamfilterd.store.database import Database
from spamfilterd.store.deliveries import Stage


class Kind(StrEnum):
    JUNK = "junk"
    BACKLOG = "backlog"
    FOLLOW = "follow"  # after the user's drag of a similar message
    UNSURE = "unsure"
    RETURN = "return"  # after a rescue, or a reversed drag
    UNDO = "undo"


TO_JUNK = (Kind.JUNK, Kind.BACKLOG, Kind.FOLLOW)
OUTWARD = (*TO_JUNK, Kind.UNSURE)


class Move(NamedTuple):
    account: str
    delivery: int
    kind: str
    source: str
    key: str
    target: str
    cause: int | None  # the delivery whose drag this one followed
    event: int
    at: float
    refused: bool = False  # the last attempt failed, and the message was then seen in its source
    id: int | None = None


_COLUMNS = ", ".join(f"moves.{name}" for name in Move._fields)
_INSERT = f"INSERT INTO moves ({', '.join(Move._fields)}) VALUES ({', '.join('?' * len(Move._fields))})"


class Journal:
    def __init__(self, db: Database) -> None:
        self.db = db

    def begin(self, move: Move) -> Move:
        return move._replace(id=self.db.execute(_INSERT, move).lastrowid)

    def finish(self, move: Move) -> None:
        self.db.execute("UPDATE moves SET done = 1 WHERE id = ?", (move.id,))

    def set_refused(self, move: Move, refused: bool) -> None:
        self.db.execute("UPDATE moves SET refused = ? WHERE id = ?", (refused, move.id))

    def abandon(self, move: Move) -> None:
        self.db.execute("DELETE FROM moves WHERE id = ?", (move.id,))

    def pending(self, account: str) -> list[Move]:
        query = f"SELECT {_COLUMNS} FROM moves WHERE account = ? AND NOT done ORDER BY id"
        return [Move(*row) for row in self.db.execute(query, (account,))]

    def standing(
        self, account: str | None = None, *, since: float = 0.0, count: int = -1, unsure: bool = False
    ) -> list[Move]:
        """Our moves to Junk, and with `unsure` to Unsure too, that nobody has reversed or confirmed. Newest first."""
        query = f"""
            SELECT {_COLUMNS} FROM moves JOIN deliveries ON deliveries.id = delivery
            WHERE done AND (kind IN (?, ?, ?) AND stage = ? OR ? AND kind = ? AND stage = ?) AND at >= ?
                AND moves.account = coalesce(?, moves.account)
            ORDER BY moves.id DESC LIMIT ?"""
        kinds = (*TO_JUNK, Stage.JUNKED, unsure, Kind.UNSURE, Stage.UNSURE)
        return [Move(*row) for row in self.db.execute(query, (*kinds, since, account, count))]

    def undone(self, since: float = 0.0) -> list[Move]:
        """The moves made by `undo` whose messages have stayed out of Junk. Newest first."""
        query = f"""
            SELECT {_COLUMNS} FROM moves JOIN deliveries ON deliveries.id = delivery
            WHERE done AND kind = ? AND stage IN (?, ?) AND at >= ? ORDER BY moves.id DESC"""
        return [Move(*row) for row in self.db.execute(query, (Kind.UNDO, Stage.SPARED, Stage.RESCUED, since))]
