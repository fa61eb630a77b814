"""Opens and migrates the database. One that is damaged, foreign or from a newer release is never written to."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from spamfilterd.errors import NewerFormatError, UserError
from spamfilterd.store.schema import APPLICATION_ID, MIGRATIONS

BUSY_SECONDS = 60.0
MEMORY = ":memory:"


class Database:
    """One connection, for one thread at a time."""

    def __init__(self, path: str, migrations: Sequence[str] = MIGRATIONS, patience: float = BUSY_SECONDS) -> None:
        """`patience` is how many seconds to wait for another writer."""
        self.path = path
        if path != MEMORY and not os.path.exists(path):
            os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
            # SQLite gives its side files the mode of this one.
            with suppress(FileExistsError):
                os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
        self.connection = sqlite3.connect(path, timeout=patience, isolation_level=None, check_same_thread=False)
        self.execute = self.connection.execute
        self.executemany = self.connection.executemany
        try:
            self.execute("PRAGMA foreign_keys = ON")
            self.execute("PRAGMA cache_size = -512")  # KB; the system caches the file, once for all connections
            if self._version(len(migrations)) < len(migrations):
                self._migrate(migrations)
        except BaseException:
            self.connection.close()
            raise

    def _version(self, newest: int) -> int:
        owner, version, tables = self.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and owner != APPLICATION_ID:
            raise UserError(f"{self.path} is not a spamfilterd database; move it away, or use another --home")
        if version > newest:
            raise NewerFormatError(
                f"{self.path} has format {version}, from a newer release, and was left as it is; upgrade spamfilterd"
            )
        return int(version)

    def _migrate(self, migrations: Sequence[str]) -> None:
        self._enter_wal()
        with self.transaction():
            # Asked again under the lock: another process may have got here first.
            for script in migrations[self._version(len(migrations)) :]:
                # executescript would commit half way.
                for statement in script.split(";\n"):
                    self.execute(statement)
            self.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            self.execute(f"PRAGMA user_version = {len(migrations)}")

    def _enter_wal(self) -> None:
        # This pragma does not wait for a lock as other statements do, and many `classify` calls may start at once.
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                self.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if not is_busy(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    @contextmanager
    def transaction(self, *, write: bool = True, durable: bool = True) -> Iterator[None]:
        """Joins the enclosing transaction, if any. One that is not `durable` may be lost in a power cut."""
        if self.connection.in_transaction:
            yield
            return
        if write:
            self.execute("PRAGMA synchronous = FULL" if durable else "PRAGMA synchronous = NORMAL")
        self.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        try:
            yield
            self.connection.commit()
        except BaseException:
            self.connection.rollback()
            raise

    def value(self, query: str, *parameters: object) -> Any:
        """The first column of the first row, or None."""
        row = self.execute(query, parameters).fetchone()
        return row[0] if row else None

    def rows_in(self, query: str, values: Sequence[object], *parameters: object) -> list[Any]:
        """The rows of a query whose `{}`, after the other parameters, stands for a list of any length."""
        rows = []
        for start in range(0, len(values), 500):
            some = values[start : start + 500]
            rows += self.execute(query.format(",".join("?" * len(some))), (*parameters, *some)).fetchall()
        return rows

    def get(self, name: str) -> int:
        return int(self.value("SELECT value FROM meta WHERE name = ?", name) or 0)

    def put(self, name: str, value: int) -> None:
        self.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (name, value))

    def set_patience(self, seconds: float) -> None:
        self.execute(f"PRAGMA busy_timeout = {int(seconds * 1000)}")

    def stay_small(self) -> None:
        """In memory and in its write-ahead log, for a process that keeps many open."""
        for setting in ("cache_size = 8", "wal_autocheckpoint = 24", "journal_size_limit = 0"):
            self.execute(f"PRAGMA {setting}")

    def check(self) -> None:
        """Reads every page, so that damage is found before anything is written on top of it."""
        if (finding := self.value("PRAGMA quick_check(1)")) != "ok":
            raise UserError(describe_failure(sqlite3.DatabaseError(" ".join(finding.split())), self.path))

    def overwrite_what_is_deleted(self) -> None:
        """From now on, on this connection. SQLite otherwise leaves it in the file's free pages."""
        self.execute("PRAGMA secure_delete = ON")

    def drop_secret_traces(self) -> None:
        """Deletes the few bits that a mailbox's ledger keeps of a refused password."""
        self.execute("DELETE FROM meta WHERE name GLOB '*:refused_secret'")
        self.execute("VACUUM")

    def copy_to(self, other: Database) -> None:
        self.connection.backup(other.connection)

    def close(self) -> None:
        self.connection.close()


def is_busy(error: sqlite3.Error) -> bool:
    return error.sqlite_errorname.startswith("SQLITE_BUSY")


def describe_failure(error: sqlite3.Error, path: str) -> str:
    if isinstance(error, sqlite3.OperationalError):
        return f"cannot use {path}: {error}; check that its folder is writable and the disk is not full"
    return (
        f"{path} is damaged ({error}) and was left as it is; `spamfilterd restore` a backup, "
        "or move it away and run `spamfilterd retrain` to learn from your folders again"
    )
