"""Writes the socket's events to the log on a thread of its own, so that a busy database delays no reply."""

import logging
import queue
import threading
import time
from contextlib import suppress

from spamfilterd.filtering.failures import EXPECTED, describe
from spamfilterd.filtering.notes import record_note
from spamfilterd.home import Home
from spamfilterd.store.events import Event
from spamfilterd.store.store import Store

log = logging.getLogger(__name__)

MOST_WAITING = 10_000  # events, of under 2 KB each
GATHER_SECONDS = 0.05  # the pause after a write, in which a burst gathers for one transaction
CLOSE_SECONDS = 5.0


class LogWriter:
    """Events that find the queue full, or that cannot be written, are dropped with a line in the daemon's log."""

    def __init__(self, home: Home) -> None:
        self._home, self._store = home, Store(home)
        self._waiting: queue.Queue[Event | None] = queue.Queue(MOST_WAITING)
        self._is_overflowing = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def add(self, event: Event) -> None:
        """Never blocks."""
        try:
            self._waiting.put_nowait(event)
        except queue.Full:
            if not self._is_overflowing:
                log.warning("socket: the database is too busy, so some verdicts will be missing from `log`")
            self._is_overflowing = True

    def close(self) -> None:
        """Writes what is waiting, unless the database stays busy."""
        with suppress(queue.Full):
            self._waiting.put(None, timeout=CLOSE_SECONDS)
            self._thread.join(CLOSE_SECONDS)

    def _run(self) -> None:
        with self._store:
            while True:
                batch = [self._waiting.get()]
                batch += [self._waiting.get() for _ in range(self._waiting.qsize())]
                self._write([event for event in batch if event])
                if None in batch:
                    return
                self._is_overflowing &= not self._waiting.empty()
                time.sleep(GATHER_SECONDS)

    def _write(self, events: list[Event]) -> None:
        if not events:
            return
        try:
            with self._store.transaction(durable=False):
                for event in events:
                    record_note(self._store, event)
        except Exception as error:
            log.error("socket: %s", describe(error, self._home), exc_info=not isinstance(error, EXPECTED))
