"""Writes the socket's events to the log on a thread of its own, so that a busy database delays no reply."""

import logging
import queue
import threading
import time
from contextlib import suppress

from spamfilterd.filtering.failures import EXPECTED, describe
from spamfilterd.filtering.filter import Filter
from spamfilterd.filtering.notes import record_note
from spamfilterd.message.record import Message
from spamfilterd.store.events import Event
from spamfilterd.store.store import Store

log = logging.getLogger(__name__)

MOST_WAITING = 10_000  # events, of under 2 KB each
GATHER_SECONDS = 0.05  # the pause after a write, in which a burst gathers for one transaction
CLOSE_SECONDS = 5.0
# Reasons cost several scorings. They are kept at the pace of a person's mail, and not for a bulk run.
MOST_EXPLAINED_AT_ONCE, EXPLAINED_A_SECOND = 50, 1.0


class LogWriter:
    """Events that find the queue full, or that cannot be written, are dropped with a line in the daemon's log."""

    def __init__(self, filter: Filter) -> None:
        self._filter, self._store = filter, Store(filter.home)
        self._allowance, self._allowance_at = float(MOST_EXPLAINED_AT_ONCE), time.monotonic()
        self._waiting: queue.Queue[tuple[Event, Message | None] | None] = queue.Queue(MOST_WAITING)
        self._is_overflowing = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def add(self, event: Event, judged: Message | None = None) -> None:
        """Never blocks."""
        try:
            self._waiting.put_nowait((event, judged if judged and self._may_explain() else None))
        except queue.Full:
            if not self._is_overflowing:
                log.warning("socket: the database is too busy, so some verdicts will be missing from `log`")
            self._is_overflowing = True

    def _may_explain(self) -> bool:
        now = time.monotonic()
        allowance = min(self._allowance + (now - self._allowance_at) * EXPLAINED_A_SECOND, MOST_EXPLAINED_AT_ONCE)
        self._allowance, self._allowance_at = allowance - (allowance >= 1), now
        return allowance >= 1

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
                self._write([entry for entry in batch if entry])
                if None in batch:
                    return
                self._is_overflowing &= not self._waiting.empty()
                time.sleep(GATHER_SECONDS)

    def _write(self, entries: list[tuple[Event, Message | None]]) -> None:
        if not entries:
            return
        try:
            events = [self._explained(event, judged) if judged else event for event, judged in entries]
            with self._store.transaction(durable=False):
                for event in events:
                    record_note(self._store, event)
        except Exception as error:
            log.error("socket: %s", describe(error, self._filter.home), exc_info=not isinstance(error, EXPECTED))

    def _explained(self, event: Event, judged: Message) -> Event:
        """The model may have become unusable since the verdict."""
        with suppress(*EXPECTED):
            return event._replace(reasons=self._filter.reasons(judged))
        return event
