"""Which mailbox each account is, how far it has got, and whether it is failing."""

from typing import NamedTuple

from spamfilterd.store.database import Database
from spamfilterd.store.deliveries import UNLABELLED, Stage

_NAMING_TABLES = ("folders", "deliveries", "moves", "events")
# What `undo` and the promise never to junk a message twice rest on.
_NOT_RELEARNT = (Stage.JUNKED, Stage.UNSURE, Stage.CLAIMED, Stage.TAGGED, Stage.SPARED, Stage.RESCUED)


class Health(NamedTuple):
    learnt_at: float | None = None  # when its first run ended
    synced_at: float | None = None
    error: str | None = None
    failing_since: float | None = None


class Registration(NamedTuple):
    name: str
    location: str
    serial: int  # random; it survives a rename, and changes when a sync that is under way must start again
    missing_since: float | None  # from the config


class Accounts:
    def __init__(self, db: Database) -> None:
        self.db = db

    def all(self) -> dict[str, Registration]:
        rows = self.db.execute(f"SELECT {', '.join(Registration._fields)} FROM accounts ORDER BY name")
        return {row[0]: Registration(*row) for row in rows}

    def serial(self, name: str) -> int | None:
        serial: int | None = self.db.value("SELECT serial FROM accounts WHERE name = ?", name)
        return serial

    def add(self, name: str, location: str) -> None:
        self.db.execute("INSERT INTO accounts (name, location, serial) VALUES (?, ?, random())", (name, location))

    def rename(self, old: str, new: str) -> None:
        with self.db.transaction():
            self.db.execute("UPDATE accounts SET name = ? WHERE name = ?", (new, old))
            for table in _NAMING_TABLES:
                self.db.execute(f"UPDATE {table} SET account = ? WHERE account = ?", (new, old))

    def relocate(self, name: str, location: str) -> None:
        """For the same mail in another place. Its keys may differ there, so it gets a first run."""
        with self.db.transaction():
            self.db.execute("UPDATE accounts SET location = ? WHERE name = ?", (location, name))
            self._forget_copies(name)

    def start_over(self, name: str) -> None:
        """The next sync is a first run, which learns from every folder again."""
        with self.db.transaction():
            self._forget_copies(name)
            kept = ", ".join("?" * len(_NOT_RELEARNT))
            self.db.execute(
                f"DELETE FROM deliveries WHERE account = ? AND stage NOT IN ({kept})", (name, *_NOT_RELEARNT)
            )
            self.db.execute(
                "UPDATE deliveries SET corrected = 0, strength = iif(stage = ?, strength, ?) WHERE account = ?",
                (Stage.RESCUED, UNLABELLED, name),
            )

    def disown_moves(self, name: str) -> None:
        """Gives up the moves that are under way, and the claims made for them. Their messages stay where they are."""
        with self.db.transaction():
            moving = "SELECT delivery FROM moves WHERE account = ? AND NOT done"
            self.db.execute(f"UPDATE deliveries SET stage = ? WHERE id IN ({moving})", (Stage.SPARED, name))
            self.db.execute("DELETE FROM moves WHERE account = ? AND NOT done", (name,))
            self.db.execute("UPDATE accounts SET serial = random() WHERE name = ?", (name,))

    def _forget_copies(self, name: str) -> None:
        self.disown_moves(name)
        self.db.execute("DELETE FROM copies WHERE folder IN (SELECT id FROM folders WHERE account = ?)", (name,))
        self.db.execute("DELETE FROM folders WHERE account = ?", (name,))
        self.db.execute("UPDATE accounts SET learnt_at = NULL, synced_at = NULL WHERE name = ?", (name,))

    def set_missing_since(self, name: str, since: float | None) -> None:
        self.db.execute("UPDATE accounts SET missing_since = ? WHERE name = ?", (since, name))

    def drop(self, name: str) -> None:
        """Deletes what belongs to this account alone. Labels, rescues and correspondents are shared, and stay."""
        with self.db.transaction():
            self._forget_copies(name)
            for table in _NAMING_TABLES:
                self.db.execute(f"DELETE FROM {table} WHERE account = ?", (name,))
            location = self.db.value("SELECT location FROM accounts WHERE name = ?", name)
            self.db.execute("DELETE FROM accounts WHERE name = ?", (name,))
            if not self.db.value("SELECT 1 FROM accounts WHERE location = ?", location):
                # The mailbox's ledger of downloads and refused logins.
                self.db.execute("DELETE FROM meta WHERE instr(lower(name), lower(?))", (f":{location}:",))

    def health(self, name: str) -> Health:
        row = self.db.execute(f"SELECT {', '.join(Health._fields)} FROM accounts WHERE name = ?", (name,)).fetchone()
        return Health(*row or ())

    def first_run_ended(self, name: str, now: float) -> None:
        self.db.execute("UPDATE accounts SET learnt_at = ? WHERE name = ?", (now, name))

    def synced(self, name: str, now: float) -> None:
        with self.db.transaction(durable=False):
            self.db.execute(
                "UPDATE accounts SET synced_at = ?, error = NULL, failing_since = NULL WHERE name = ?", (now, name)
            )

    def failed(self, name: str, error: str, now: float) -> None:
        self.db.execute(
            "UPDATE accounts SET error = ?, failing_since = coalesce(failing_since, ?) WHERE name = ?",
            (error, now, name),
        )
