"""Writes the socket's events to each home's log on a thread of its own, so that a busy database delays no reply."""

import logging
import queue
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, Protocol

from spamfilterd.filtering.failures import EXPECTED, describe
from spamfilterd.filtering.filter import Filter
from spamfilterd.filtering.notes import record_note
from spamfilterd.home import Home
from spamfilterd.message.record import Message
from spamfilterd.store.events import Event
from spamfilterd.store.store import Store

log = logging.getLogger(__name__)

MOST_WAITING = 10_000  # events, of under 2 KB each
MOST_PUT_OFF = 1000  # for one home
# After a write comes a pause, in which events gather for one transaction. Under load it is many times the write.
SHORTEST_PAUSE, LONGEST_PAUSE, PAUSE_PER_WRITE = 0.05, 2.0, 20
CLOSE_SECONDS = 5.0
# Reasons cost several scorings. They are kept at the pace of a person's mail, and not for a bulk run.
MOST_EXPLAINED_AT_ONCE, EXPLAINED_A_SECOND = 50, 1.0


class HomeLog(Protocol):
    home: Home

    def write(self, entries: Sequence[LogEntry]) -> bool:
        """False if they must be offered again later."""


class LogEntry(NamedTuple):
    log: HomeLog
    event: Event
    judged: Message | None = None  # whose reasons belong with the event


def write_entries(store: Store, entries: Sequence[LogEntry], filter: Filter | None) -> None:
    """With the reasons that `filter` gives, unless its model has become unusable since the verdict."""
    events = []
    for _, event, judged in entries:
        with suppress(*EXPECTED):
            event = event._replace(reasons=filter.reasons(judged)) if filter and judged else event
        events.append(event)
    with store.transaction(durable=False):
        for event in events:
            record_note(store, event)


class LogWriter:
    """Events that find no room, or that cannot be written, are dropped with a line in the daemon's log."""

    def __init__(self) -> None:
        self._allowance, self._allowance_at = float(MOST_EXPLAINED_AT_ONCE), time.monotonic()
        self._waiting: queue.Queue[LogEntry | None] = queue.Queue(MOST_WAITING)
        self._is_overflowing = False
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def add(self, entry: LogEntry) -> None:
        """Never blocks."""
        try:
            self._waiting.put_nowait(entry if entry.judged and self._may_explain() else LogEntry(*entry[:2]))
        except queue.Full:
            self._note_overflow()

    def _note_overflow(self) -> None:
        if not self._is_overflowing:
            log.warning("socket: a database is too busy, so some verdicts will be missing from `log`")
        self._is_overflowing = True

    def _may_explain(self) -> bool:
        now = time.monotonic()
        allowance = min(self._allowance + (now - self._allowance_at) * EXPLAINED_A_SECOND, MOST_EXPLAINED_AT_ONCE)
        self._allowance, self._allowance_at = allowance - (allowance >= 1), now
        return allowance >= 1

    def close(self) -> None:
        """Writes what is waiting, unless its database stays busy."""
        self._closing.set()
        with suppress(queue.Full):
            self._waiting.put(None, timeout=CLOSE_SECONDS)
            self._thread.join(CLOSE_SECONDS)

    def _run(self) -> None:
        by_log: defaultdict[HomeLog, list[LogEntry]] = defaultdict(list)
        while True:
            batch = [] if by_log else [self._waiting.get()]
            began = time.thread_time()
            batch += [self._waiting.get() for _ in range(self._waiting.qsize())]
            for entry in filter(None, batch):
                by_log[entry.log].append(entry)
            for home_log, entries in list(by_log.items()):
                if self._write(home_log, entries):
                    del by_log[home_log]
                elif len(entries) > MOST_PUT_OFF:
                    del entries[MOST_PUT_OFF:]
                    self._note_overflow()
            if None in batch:
                return
            self._is_overflowing &= bool(by_log) or not self._waiting.empty()
            self._closing.wait(min(max(PAUSE_PER_WRITE * (time.thread_time() - began), SHORTEST_PAUSE), LONGEST_PAUSE))

    def _write(self, home_log: HomeLog, entries: list[LogEntry]) -> bool:
        try:
            return home_log.write(entries)
        except Exception as error:
            log.error("socket: %s", describe(error, home_log.home), exc_info=not isinstance(error, EXPECTED))
            return True
