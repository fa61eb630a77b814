"""What happened to each message, for people to read. Only the latest events are kept."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from spamfilterd.store.database import Database

EVENT_LIMIT = 100_000
REASONS_LIMIT = 10_000  # so many of the latest events keep their reasons


class Action(StrEnum):
    KEPT = "kept"
    MOVING = "moving"  # in the journal, and not yet confirmed
    JUNKED = "junked"
    FOLLOWED = "followed"
    SET_ASIDE = "set-aside"  # moved to Unsure
    RETURNED = "returned"
    UNDONE = "undone"
    NOT_SCORED = "not-scored"
    TAGGED = "tagged"
    CHECKED = "checked"  # a verdict for a socket client, which got no tagged copy
    TOLD_SPAM = "told-spam"
    TOLD_HAM = "told-ham"
    FORGOTTEN = "forgotten"
    DRAGGED_TO_JUNK = "dragged-to-junk"
    RESCUED = "rescued"
    TAKEN_FROM_UNSURE = "taken-from-unsure"


class Event(NamedTuple):
    at: float
    action: str
    identity: bytes = b""
    sender: str = ""
    subject: str = ""
    account: str | None = None
    folder: str | None = None
    verdict: str | None = None
    score: float | None = None
    cut: float | None = None
    rule: str | None = None
    address: str | None = None  # in From, as rules read it; None if format 1 stored the event
    reasons: str | None = None  # as filtering.reasons packs them
    id: int | None = None


_COLUMNS = ", ".join(Event._fields)
_INSERT = f"INSERT INTO events ({_COLUMNS}) VALUES ({', '.join('?' * len(Event._fields))})"


class Events:
    def __init__(self, db: Database) -> None:
        self.db = db

    def add(self, event: Event) -> int:
        number = self.db.execute(_INSERT, event).lastrowid or 0
        if number % 1000 == 0:
            self.db.execute("DELETE FROM events WHERE id <= ?", (number - EVENT_LIMIT,))
            self.db.execute(
                "UPDATE events SET reasons = NULL WHERE id <= ? AND reasons NOT NULL", (number - REASONS_LIMIT,)
            )
        return number

    def conclude(self, number: int, action: Action) -> None:
        self.db.execute("UPDATE events SET action = ? WHERE id = ?", (action, number))

    def numbered(self, number: int) -> Event | None:
        return next(iter(self._select("id = ?", number)), None)

    def about(self, identity: bytes) -> list[Event]:
        return self._select("identity = ? ORDER BY id", identity)

    def latest(
        self, count: int, actions: Sequence[str] = tuple(Action), since: float = 0.0, verdicts: Sequence[str] = ()
    ) -> list[Event]:
        """Oldest first. With `verdicts`, only those that have one of them."""
        condition = f"action IN ({','.join('?' * len(actions))}) AND at >= ?"
        if verdicts:
            condition += f" AND verdict IN ({','.join('?' * len(verdicts))})"
        return self._select(f"{condition} ORDER BY id DESC LIMIT ?", *actions, since, *verdicts, count)[::-1]

    def counts(self, since: float) -> dict[str, int]:
        return dict(self.db.execute("SELECT action, count(*) FROM events WHERE at >= ? GROUP BY action", (since,)))

    def _select(self, condition: str, *parameters: object) -> list[Event]:
        return [Event(*row) for row in self.db.execute(f"SELECT {_COLUMNS} FROM events WHERE {condition}", parameters)]
