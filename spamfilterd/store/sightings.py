"""Where each message has been seen.

A delivery is one arrival of a message in one account, wherever it goes afterwards. A place is a key in a folder.
"""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import msgspec

from spamfilterd.store.database import Database

UNLABELLED = -1


class Task(IntEnum):
    """What remains to be done about a place. The values are stored."""

    DISCARDED = -1  # marked as deleted for days
    NONE = 0
    JUDGE = 1
    AGED = 2  # unread, and left for its age
    CROSSED = 3  # it turned up on the other side of Junk's border
    CROSSED_INTO_NEW_FOLDER = 4


CROSSINGS = (Task.CROSSED, Task.CROSSED_INTO_NEW_FOLDER)


class Delivery(msgspec.Struct):
    identity: bytes
    route: int
    account: str
    arrived: float
    seen_at: float
    in_junk: bool
    ever_junk: bool = False  # then it is never junked again
    tagged: bool = False  # `classify` called it spam on its way in
    read_at: float | None = None
    margin: float | None = None  # its score less the cut, once judged
    suspected: bool = False
    strength: int = UNLABELLED  # of the strongest label that it has earned
    aftermath: bool = False  # corrected, and its like not yet looked at
    id: int | None = None


class Place(NamedTuple):
    folder: int
    key: str
    delivery: int | None  # None if listed but never read
    task: int
    seen_at: float
    gone: bool = False


_FIELDS = Delivery.__struct_fields__
_SELECT = f"SELECT {', '.join(_FIELDS)} FROM deliveries WHERE"
_INSERT = f"INSERT INTO deliveries ({', '.join(_FIELDS)}) VALUES ({', '.join('?' * len(_FIELDS))})"
_CHANGING = _FIELDS[_FIELDS.index("in_junk") :]
_UPDATE = f"UPDATE deliveries SET {', '.join(f'{name} = ?' for name in _CHANGING[:-1])} WHERE id = ?"
_PLACES = f"SELECT {', '.join(f'places.{name}' for name in Place._fields)} FROM"


class Sightings:
    def __init__(self, db: Database) -> None:
        self.db = db

    def folders(self, account: str) -> dict[tuple[str, bool], int]:
        """Ids by name and side. A folder that changes sides counts as another folder."""
        rows = self.db.execute("SELECT name, junk, id FROM folders WHERE account = ?", (account,))
        return {(name, bool(junk)): number for name, junk, number in rows}

    def add_folder(self, account: str, name: str, junk: bool) -> int:
        query = "INSERT INTO folders (account, name, junk) VALUES (?, ?, ?)"
        return self.db.execute(query, (account, name, junk)).lastrowid or 0

    def is_listed(self, folder: int) -> bool:
        return bool(self.db.value("SELECT listed FROM folders WHERE id = ?", folder))

    def set_listed(self, folder: int, listed: bool = True) -> None:
        self.db.execute("UPDATE folders SET listed = ? WHERE id = ?", (listed, folder))

    def folder_vanished(self, folder: int) -> None:
        if self.is_listed(folder) or self.count(folder):
            with self.db.transaction():
                self.set_listed(folder, False)
                self.db.execute("UPDATE places SET gone = 1 WHERE folder = ?", (folder,))

    def keys(self, folder: int) -> Iterable[tuple[str, bool]]:
        """Each key, and whether we have read its message."""
        return self.db.execute("SELECT key, delivery NOT NULL FROM places WHERE folder = ? AND NOT gone", (folder,))

    def count(self, folder: int) -> int:
        return int(self.db.value("SELECT count(*) FROM places WHERE folder = ? AND NOT gone", folder))

    def fate(self, folder: int, seen_before: float) -> tuple[int, int]:
        """How many of a folder's earlier messages are still there, and how many have gone."""
        query = "SELECT total(NOT gone), total(gone) FROM places WHERE folder = ? AND seen_at <= ?"
        stayed, went = self.db.execute(query, (folder, seen_before)).fetchone()
        return int(stayed), int(went)

    def unknown(self, folder: int, keys: Sequence[str]) -> list[str]:
        rows = self.db.rows_in("SELECT key FROM places WHERE folder = ? AND NOT gone AND key IN ({})", keys, folder)
        known = {key for (key,) in rows}
        return [key for key in dict.fromkeys(keys) if key not in known]

    def has_unread_history(self, account: str) -> bool:
        """Whether some mail outside Junk was listed but never read by us."""
        query = """SELECT 1 FROM folders JOIN places ON folder = id
                   WHERE account = ? AND NOT junk AND delivery IS NULL LIMIT 1"""
        return bool(self.db.value(query, account))

    def put_places(self, places: Iterable[Place]) -> None:
        self.db.executemany("INSERT OR REPLACE INTO places VALUES (?, ?, ?, ?, ?, ?)", places)

    def mark_gone(self, folder: int, keys: Iterable[str]) -> None:
        self.db.executemany("UPDATE places SET gone = 1 WHERE folder = ? AND key = ?", ((folder, key) for key in keys))

    def set_task(self, place: Place, task: Task) -> None:
        self.db.execute("UPDATE places SET task = ? WHERE folder = ? AND key = ?", (task, place.folder, place.key))

    def drop_place(self, place: Place) -> None:
        self.db.execute("DELETE FROM places WHERE folder = ? AND key = ?", (place.folder, place.key))

    def places_of(self, delivery: int | None) -> list[Place]:
        return self._places("places WHERE delivery = ?", delivery)

    def with_task(self, account: str, task: Task) -> list[Place]:
        return self._places(
            """places INDEXED BY places_task WHERE task > 0 AND task = ? AND NOT gone
               AND folder IN (SELECT id FROM folders WHERE account = ?) ORDER BY delivery""",
            task,
            account,
        )

    def count_task(self, account: str, task: Task) -> int:
        query = """SELECT count(*) FROM places INDEXED BY places_task WHERE task > 0 AND task = ? AND NOT gone
                   AND folder IN (SELECT id FROM folders WHERE account = ?)"""
        return int(self.db.value(query, task, account))

    def unsettled(self, account: str, count: int) -> list[Place]:
        """The latest places of messages whose flags or age may yet earn them a better label."""
        return self._latest("strength < (CASE WHEN in_junk THEN 0 ELSE 1 END)", account, count)

    def kept_since(self, account: str, since: float, count: int) -> list[Place]:
        """The latest places of new, unread mail that was judged and stayed."""
        condition = "margin IS NOT NULL AND NOT ever_junk AND read_at IS NULL AND strength < 1 AND arrived >= ?"
        return self._latest(condition, account, count, since)

    def _latest(self, condition: str, account: str, count: int, *parameters: object) -> list[Place]:
        return self._places(
            f"""deliveries INDEXED BY deliveries_arrived CROSS JOIN places ON delivery = id
                WHERE {condition} AND account = ? AND NOT gone AND task < {Task.CROSSED:d}
                ORDER BY arrived DESC LIMIT ?""",
            *parameters,
            account,
            count,
        )

    def _places(self, source: str, *parameters: object) -> list[Place]:
        return [Place(*row) for row in self.db.execute(f"{_PLACES} {source}", parameters)]

    def delivery(self, number: int | None) -> Delivery:
        return self._deliveries("id = ?", number)[0]

    def deliveries_of(self, identity: bytes, route: int) -> list[Delivery]:
        return self._deliveries("identity = ? AND route = ?", identity, route)

    def with_aftermath(self, account: str) -> list[Delivery]:
        return self._deliveries("account = ? AND aftermath", account)

    def _deliveries(self, condition: str, *parameters: Any) -> list[Delivery]:
        return [Delivery(*row) for row in self.db.execute(f"{_SELECT} {condition}", parameters)]

    def save(self, delivery: Delivery) -> None:
        values = msgspec.structs.astuple(delivery)
        if delivery.id is None:
            delivery.id = self.db.execute(_INSERT, values).lastrowid
        else:
            self.db.execute(_UPDATE, values[-len(_CHANGING) :])

    def spare(self, identity: bytes) -> None:
        self.db.execute("INSERT OR IGNORE INTO spared VALUES (?)", (identity,))

    def stop_sparing(self, identity: bytes) -> None:
        self.db.execute("DELETE FROM spared WHERE identity = ?", (identity,))

    def is_spared(self, identity: bytes) -> bool:
        return bool(self.db.value("SELECT 1 FROM spared WHERE identity = ?", identity))

    def tidy(self, account: str, before: float) -> None:
        """Drops places that are gone and no longer explain a move, and old deliveries that are nowhere."""
        with self.db.transaction(durable=False):
            self.db.execute(
                f"""DELETE FROM places WHERE gone AND folder IN (SELECT id FROM folders WHERE account = ?)
                    AND NOT EXISTS (SELECT 1 FROM places AS other WHERE other.delivery = places.delivery
                                    AND other.task >= {Task.CROSSED:d} AND NOT other.gone)""",
                (account,),
            )
            self.db.execute(
                """DELETE FROM deliveries WHERE account = ? AND seen_at < ?
                   AND NOT EXISTS (SELECT 1 FROM places WHERE delivery = id)""",
                (account, before),
            )
