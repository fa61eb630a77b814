"""One user's filter, loaded when it is needed. Whatever fails or hangs here holds up no other user.

Failures are logged once and raised as Refusal.
"""

import logging
import math
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from spamfilterd.daemon.log_writer import LogEntry, write_entries
from spamfilterd.daemon.protocol import EX_SOFTWARE, EX_TEMPFAIL, Refusal
from spamfilterd.errors import ModelError, UserError
from spamfilterd.filtering.failures import EXPECTED, describe
from spamfilterd.filtering.filter import Filter, Refit
from spamfilterd.learning.learner import Learner
from spamfilterd.serving.homes import NOBODY, Homes
from spamfilterd.serving.mapped import MappedModels
from spamfilterd.store.database import is_busy
from spamfilterd.store.store import Store
from spamfilterd.training import refitting

log = logging.getLogger(__name__)

STUCK_AFTER = 3.0  # seconds that one request may hold a home, before others for it are refused instead of queued
LEARNING_AT_ONCE = 4  # each takes a full table

_learning = threading.Semaphore(LEARNING_AT_ONCE)


class Turn:
    """A lock that refuses to queue behind a holder who is stuck, so that one user cannot take every connection."""

    def __init__(self) -> None:
        self._lock, self._taken_at = threading.Lock(), math.inf

    def take(self, seconds: float = 0.0) -> bool:
        if taken := self._lock.acquire(timeout=seconds):
            self._taken_at = time.monotonic()
        return taken

    def give_back(self) -> None:
        self._taken_at = math.inf
        self._lock.release()

    def __enter__(self) -> None:
        while not self.take(0.05):
            if time.monotonic() - self._taken_at > STUCK_AFTER:
                raise Refusal(EX_TEMPFAIL, "This user's home is busy")

    def __exit__(self, *_: object) -> None:
        self.give_back()


class Shared(NamedTuple):
    """What all the users of a site use."""

    homes: Homes
    rebuild: Refit
    ask_for_fit: Callable[[str], None]
    mapped: MappedModels


class User:
    def __init__(self, name: str, shared: Shared) -> None:
        self.name, self.home = name, shared.homes.home(name)
        self.turn = Turn()  # to use the filter
        self.teaching = Turn()
        self._homes, self._rebuild, self._ask_for_fit, self._mapped = shared
        self._filter: Filter | None = None
        self._database = self.home.database
        self._inode = 0  # of the database, which `restore` replaces
        self._is_dropped = False
        self._last_failure = ""

    def _opened(self) -> Filter | None:
        """The filter, if it is loaded and its database is still the home's."""
        return self._filter if self._filter and _inode(self._database) == self._inode else None

    def ready(self) -> tuple[Filter, Learner] | None:
        """For whoever has the turn. None if anything must be read or learnt first."""
        filter = self._opened()
        if not filter or filter.is_config_edited:
            return None
        if learner := filter.live_model().ready():
            self._mapped.note_use(self.name, learner)
        return (filter, learner) if learner else None

    @contextmanager
    def loaded(self) -> Iterator[Filter]:
        """Takes the turn, and gives the filter with every edit and label applied."""
        with self.turn, self.failures_refused():
            try:
                filter = self._open()
                filter.store.db.set_patience(STUCK_AFTER)
                self._apply_edits(filter)
                self._catch_up(filter)
                yield filter
                filter.store.db.set_patience(0)
                self._shrink(filter)  # again, as a label may have come since
            except BaseException:
                self._close()
                raise
            if self._is_dropped:
                self._close()

    @contextmanager
    def failures_refused(self) -> Iterator[None]:
        try:
            yield
        except EXPECTED as error:
            raise Refusal(EX_SOFTWARE, self._report(error)) from error

    def _report(self, error: Exception, consequence: str = "") -> str:
        text = describe(error, self.home)
        if text != self._last_failure:
            log.error("%s: %s%s", self.name, text, consequence)
        self._last_failure = text
        return text

    def _open(self) -> Filter:
        if filter := self._opened():
            return filter
        self._close()
        self._homes.joined(self.name)
        if self.name != NOBODY:
            Store(self.home, patience=STUCK_AFTER).close()  # creates, migrates and checks it
        self._inode = _inode(self._database)
        self._filter = Filter(self.home, refit=self._rebuild, sparse=True)
        self._filter.store.db.stay_small()
        return self._filter

    def _apply_edits(self, filter: Filter) -> None:
        try:
            if filter.is_config_edited:
                filter.reload()
        except UserError as error:
            self._report(error, "; the old settings stay in force")

    def _catch_up(self, filter: Filter) -> None:
        model = filter.live_model()
        with suppress(ModelError), _learning:  # `Filter` rebuilds a damaged model, which must not take up a place here
            if refitting.is_due(model):
                self._ask_for_fit(self.name)
            model.current()
            self._shrink(filter)

    def _shrink(self, filter: Filter) -> None:
        if learner := filter.live_model().shrink():
            self._mapped.note_use(self.name, learner)

    def write(self, entries: Sequence[LogEntry]) -> bool:
        """Writes to the user's log, and never waits for it."""
        if not self.turn.take():
            return False
        try:
            if filter := self._opened():
                explains = any(entry.judged for entry in entries) and self.ready()
                write_entries(filter.store, entries, filter if explains else None)
            elif os.path.exists(self._database):
                with Store(self.home, patience=0) as store:
                    write_entries(store, entries, None)
        except sqlite3.OperationalError as error:
            if is_busy(error):
                return False
            raise
        finally:
            self.turn.give_back()
        return True

    def drop(self) -> bool:
        """Closes its files, and again after any later use. False if it is in use."""
        if not self.turn.take():
            return False
        self._is_dropped = True
        self._close()
        self.turn.give_back()
        return True

    def _close(self) -> None:
        filter, self._filter = self._filter, None
        if filter:
            filter.close()


def _inode(path: str) -> int:
    try:
        return os.stat(path).st_ino
    except FileNotFoundError:
        return 0
