"""How far each account has got, and whether it is failing."""

from typing import NamedTuple

from spamfilterd.store.database import Database
from spamfilterd.store.deliveries import Stage


class Health(NamedTuple):
    learnt_at: float | None = None  # when its first run ended
    synced_at: float | None = None
    error: str | None = None
    failing_since: float | None = None


class Accounts:
    def __init__(self, db: Database) -> None:
        self.db = db

    def register(self, name: str, location: str) -> None:
        """A name that now points at another mailbox starts over with a first run."""
        if self.db.value("SELECT location FROM accounts WHERE name = ?", name) == location:
            return
        with self.db.transaction():
            self.db.execute("INSERT OR REPLACE INTO accounts (name, location) VALUES (?, ?)", (name, location))
            moving = "SELECT delivery FROM moves WHERE account = ? AND NOT done"
            self.db.execute(f"UPDATE deliveries SET stage = ? WHERE id IN ({moving})", (Stage.SPARED, name))
            self.db.execute("DELETE FROM moves WHERE account = ? AND NOT done", (name,))
            self.db.execute("DELETE FROM copies WHERE folder IN (SELECT id FROM folders WHERE account = ?)", (name,))
            self.db.execute("DELETE FROM folders WHERE account = ?", (name,))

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
