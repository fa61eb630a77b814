"""Tells the daemon when the config or the rules have been edited, and the editor has finished saving."""

import fcntl
import logging
import os
import signal
from contextlib import AbstractContextManager, suppress

from spamfilterd.home import Home
from spamfilterd.locks import is_locked, locked

log = logging.getLogger(__name__)

SETTLE_SECONDS = 0.5  # an editor may rename, truncate and write in several steps
_LOCK = "setup"


def edits_held_back(home: Home) -> AbstractContextManager[None]:
    """While it lasts, a running daemon applies no edit by itself."""
    return locked(home, _LOCK)


class EditWatcher:
    """Polls the two files, which also sees edits through a symbolic link or from another machine."""

    def __init__(self, home: Home) -> None:
        self._home, self._paths = home, (home.config, home.rules)
        # NFS and SMB refuse leases as if there were a writer, and that must not hold up every edit.
        self._can_see_writers = not any(map(_is_open_for_writing, self._paths))
        self.mark_applied()

    def mark_applied(self) -> None:
        """Call it before reading the files, so that an edit made meanwhile is not missed."""
        self._versions = [_version(path) for path in self._paths]
        self._changed_at: float | None = None
        self._has_warned = False

    def is_edit_ready(self, now: float) -> bool:
        """Whether the files have changed since `mark_applied`, and have then been left alone."""
        versions = [_version(path) for path in self._paths]
        if versions != self._versions:
            self._versions, self._changed_at = versions, now
        if self._changed_at is None or now - self._changed_at < SETTLE_SECONDS or is_locked(self._home, _LOCK):
            return False
        unfinished = next(filter(_is_open_for_writing, self._paths), None) if self._can_see_writers else None
        if unfinished and not self._has_warned:
            log.warning("%s is still being written; the old settings stay in force until it is closed", unfinished)
            self._has_warned = True
        return not unfinished


def _version(path: str) -> tuple[int, ...]:
    with suppress(OSError):
        status = os.stat(path)
        return status.st_ino, status.st_size, status.st_ctime_ns  # ctime, as a chmod may mend an unreadable file
    return ()


def _is_open_for_writing(path: str) -> bool:
    """The kernel refuses a read lease on such a file (fcntl(2)). False where leases are not to be had."""
    try:
        with open(path, "rb") as file:
            # A writer that comes during the lease makes the kernel signal us, by default with a fatal SIGIO.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
