"""What a process that keeps running sets up: its log, its signals, its threads and its heap. Nothing here fails."""

import ctypes
import logging
import os
import queue
import signal
import sys
import threading

M_ARENA_MAX = -8
_LIBC = ctypes.CDLL(None)


class _JournalFormat(logging.Formatter):
    """The journal adds the time itself, and takes a syslog priority from the start of each line."""

    def format(self, record: logging.LogRecord) -> str:
        priority = 3 if record.levelno >= logging.ERROR else 4 if record.levelno >= logging.WARNING else 6
        return f"<{priority}>{super().format(record)}"


def log_to_stderr() -> None:
    handler = logging.StreamHandler(sys.stderr)
    stream = os.fstat(sys.stderr.fileno())
    to_journal = os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"
    handler.setFormatter(_JournalFormat() if to_journal else logging.Formatter("%(asctime)s %(message)s", "%F %T"))
    logging.basicConfig(handlers=[handler], force=True)
    logging.getLogger("spamfilterd").setLevel(logging.INFO)


def keep_threads_small() -> None:
    """By default each thread reserves a large stack and, with glibc, a heap of its own that is seldom given back."""
    threading.stack_size(1 << 20)
    if mallopt := getattr(_LIBC, "mallopt", None):
        mallopt(M_ARENA_MAX, 1)


def give_memory_back() -> None:
    """glibc keeps what a burst of mail has used, unless it lies at the very end of the heap."""
    if malloc_trim := getattr(_LIBC, "malloc_trim", None):
        malloc_trim(0)


class Signals:
    """Catches SIGTERM, SIGINT and SIGHUP, for the main thread to wait on."""

    def __init__(self) -> None:
        # Unlike an Event, this queue is safe to use from a signal handler.
        self._caught: queue.SimpleQueue[int] = queue.SimpleQueue()
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda caught, _: self._caught.put(caught))

    def wait(self, seconds: float) -> int | None:
        """Keep it short: Python runs handlers in this thread only, and a signal that another took does not wake it."""
        try:
            return self._caught.get(timeout=seconds)
        except queue.Empty:
            return None
