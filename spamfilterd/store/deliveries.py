"""The state of each delivery: one arrival of a message in one account, wherever it goes afterwards."""

from collections.abc import Collection
from enum import StrEnum
from typing import Any, NamedTuple

from spamfilterd.learning.labels import Judgement
from spamfilterd.store.database import Database

UNLABELLED = -1


class Stage(StrEnum):
    """The values are stored."""

    UNSEEN = "unseen"
    # Never in Junk, so it may yet be junked:
    NEW = "new"  # waits to be scored
    FILED = "filed"  # scored, and not seen in a watched folder
    AGED = "aged"  # unread, and left for its age
    KEPT = "kept"
    # In the journal:
    JUNKING = "junking"  # or on its way to Unsure
    RETURNING = "returning"
    # In Junk:
    JUNKED = "junked"  # by us, or by a recipe that went by our tag
    FOUND = "found"  # by someone unknown, or by another installation
    DRAGGED = "dragged"  # by the user
    # Outside Junk, and never to be junked again:
    UNSURE = "unsure"  # in the account's Unsure folder
    CLAIMED = "claimed"  # it bears a mark of which we know nothing more
    TAGGED = "tagged"  # `classify` called it spam, and a recipe may have filed it in Junk before we saw it
    SPARED = "spared"  # it has come out of Junk, and we did not see the user take it
    RESCUED = "rescued"  # by the user


class State(NamedTuple):
    stage: Stage
    arrived: float  # by the earliest of its clocks
    seen_at: float
    read_at: float | None = None
    strength: int = UNLABELLED  # of the strongest label that it has earned
    judgement: Judgement | None = None


class Delivery(NamedTuple):
    id: int
    identity: bytes
    route: int
    account: str
    state: State


_STATE = ("stage", "arrived", "seen_at", "read_at", "strength", *Judgement._fields)
_SELECT = f"SELECT id, identity, route, account, {', '.join(_STATE)} FROM deliveries"
_INSERT = (
    f"INSERT INTO deliveries (identity, route, account, {', '.join(_STATE)}) VALUES (?, ?, ?{', ?' * len(_STATE)})"
)
_UPDATE = f"UPDATE deliveries SET {', '.join(f'{name} = ?' for name in _STATE)} WHERE id = ?"
_IS_SOMEWHERE = "EXISTS (SELECT 1 FROM copies WHERE delivery = deliveries.id AND gone_at IS NULL {})"
_CLOCK_TRUSTED_FOR = 86400.0


def _columns(state: State) -> tuple[object, ...]:
    return (*state[:-1], *(state.judgement or (None, False, False)))


def _delivery(row: tuple[Any, ...]) -> Delivery:
    number, identity, route, account, stage, arrived, seen_at, read_at, strength, margin, suspected, vouched = row
    judgement = None if margin is None else Judgement(margin, bool(suspected), bool(vouched))
    state = State(Stage(stage), arrived, seen_at, read_at, strength, judgement)
    return Delivery(number, identity, route, account, state)


def _in(folders: Collection[int] | None) -> str:
    return _IS_SOMEWHERE.format("" if folders is None else f"AND +folder IN ({', '.join(map(str, folders))})")


class Deliveries:
    def __init__(self, db: Database) -> None:
        self.db = db

    def add(self, identity: bytes, route: int, account: str, state: State) -> Delivery:
        number = self.db.execute(_INSERT, (identity, route, account, *_columns(state))).lastrowid
        return Delivery(number or 0, identity, route, account, state)

    def save(self, number: int, state: State) -> None:
        self.db.execute(_UPDATE, (*_columns(state), number))

    def numbered(self, number: int) -> Delivery:
        return self._select("WHERE id = ?", number)[0]

    def of(self, identity: bytes, route: int) -> list[Delivery]:
        """In every account."""
        return self._select("WHERE identity = ? AND route = ?", identity, route)

    def accounts_of(self, identity: bytes) -> list[str]:
        return [delivery.account for delivery in self._select("WHERE identity = ?", identity)]

    def in_stage(self, account: str, stage: Stage) -> list[int]:
        """Those that still lie somewhere, in the order first seen."""
        return self._numbers(f"WHERE account = ? AND stage = ? AND {_in(None)} ORDER BY id", account, stage)

    def count_in_stage(self, account: str, stage: Stage, folders: Collection[int]) -> int:
        query = f"SELECT count(*) FROM deliveries WHERE account = ? AND stage = ? AND {_in(folders)}"
        return int(self.db.value(query, account, stage))

    def unsettled(self, account: str, count: int, folders: Collection[int] | None = None) -> list[int]:
        """The latest whose flags or age may yet earn them a better label."""
        in_junk = f"stage IN ('{Stage.JUNKED}', '{Stage.FOUND}')"
        condition = f"CASE WHEN {in_junk} THEN strength < 0 ELSE strength < 1 END AND {_in(folders)}"
        return self._latest(condition, account, count)

    def unread_since(self, account: str, since: float, count: int) -> list[int]:
        """The latest new, unread messages that were scored and stayed."""
        condition = f"stage = '{Stage.KEPT}' AND read_at IS NULL AND strength < 1 AND arrived >= ? AND {_in(None)}"
        return self._latest(condition, account, count, since)

    def _latest(self, condition: str, account: str, count: int, *parameters: object) -> list[int]:
        query = f"INDEXED BY deliveries_arrived WHERE {condition} AND account = ? ORDER BY arrived DESC LIMIT ?"
        return self._numbers(query, *parameters, account, count)

    def unmarked_rescues(self, account: str, new_since: float) -> list[int]:
        """Those that were rescued, or are new and have come out of Junk, and have a copy that does not say so."""
        unmarked = _IS_SOMEWHERE.format("AND NOT marks AND NOT side")
        stages = f"stage IN ('{Stage.RESCUED}', '{Stage.SPARED}') AND (stage = '{Stage.RESCUED}' OR arrived >= ?)"
        return self._numbers(f"WHERE account = ? AND {stages} AND {unmarked}", account, new_since)

    def mailbox_time(self, account: str, now: float) -> float:
        """The time by the server's clock, if recent mail shows it to be ahead of ours. Otherwise `now`."""
        query = """SELECT max(arrived) FROM deliveries INDEXED BY deliveries_arrived
                   WHERE account = ? AND arrived > ? AND route != 0 AND seen_at > ?"""
        return float(self.db.value(query, account, now, now - _CLOCK_TRUSTED_FOR) or now)

    def set_corrected(self, number: int, corrected: bool) -> None:
        """Notes a correction until the recent decisions have been scored again in its light."""
        self.db.execute("UPDATE deliveries SET corrected = ? WHERE id = ?", (corrected, number))

    def corrected(self, account: str) -> list[Delivery]:
        return self._select("INDEXED BY deliveries_corrected WHERE account = ? AND corrected", account)

    def spare(self, identity: bytes) -> None:
        """Remembers for ever, and for every account, that the message has come out of Junk."""
        self.db.execute("INSERT OR IGNORE INTO spared VALUES (?)", (identity,))

    def stop_sparing(self, identity: bytes) -> None:
        self.db.execute("DELETE FROM spared WHERE identity = ?", (identity,))

    def is_spared(self, identity: bytes) -> bool:
        return bool(self.db.value("SELECT 1 FROM spared WHERE identity = ?", identity))

    def all_spared(self) -> list[bytes]:
        return [identity for (identity,) in self.db.execute("SELECT identity FROM spared")]

    def drop_vanished(self, account: str, seen_before: float) -> None:
        """Forgets the old deliveries that are nowhere."""
        query = """DELETE FROM deliveries WHERE account = ? AND seen_at < ?
                   AND NOT EXISTS (SELECT 1 FROM copies WHERE delivery = id)"""
        self.db.execute(query, (account, seen_before))

    def _select(self, clauses: str, *parameters: object) -> list[Delivery]:
        return [_delivery(row) for row in self.db.execute(f"{_SELECT} {clauses}", parameters)]

    def _numbers(self, clauses: str, *parameters: object) -> list[int]:
        return [number for (number,) in self.db.execute(f"SELECT id FROM deliveries {clauses}", parameters)]
