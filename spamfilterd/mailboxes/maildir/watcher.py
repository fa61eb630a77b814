"""Feeds file events to Changes, from one watchdog tree. If watching fails, it says so and Changes goes by mtimes."""

import contextlib
import logging
import os
import sys

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver
lazy from watchdog.observers.inotify_move_event_grouper import InotifyMoveEventGrouper

from spamfilterd.mailboxes.error_text import one_line
from spamfilterd.mailboxes.maildir.changes import Changes

log = logging.getLogger(__name__)

# Opening and reading are left out, or each look at a message would wake us again.
_KINDS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]


class Watcher(events.FileSystemEventHandler):
    def __init__(self, top: str, changes: Changes) -> None:
        self._top = top
        self._changes = changes
        self._observer: BaseObserver | None = None
        if sys.platform == "linux":
            # watchdog holds up all events for half a second while it waits for the other half of a rename.
            InotifyMoveEventGrouper.delay = 0.001
        self._start()

    def dispatch(self, event: events.FileSystemEvent) -> None:
        source, target = os.fsdecode(event.src_path), os.fsdecode(event.dest_path)
        if isinstance(event, events.EventsLostEvent):
            self._changes.on_doubt(self._top)
        elif event.is_directory:
            for directory in filter(None, (source, target)):
                self._changes.on_doubt(directory)
        elif event.is_synthetic:
            pass  # the files of a directory that came or went
        elif target:
            self._changes.on_file(target, present=True)
            self._changes.on_file(source, present=False)
        else:
            self._changes.on_file(source, present=isinstance(event, events.FileCreatedEvent))

    def revive(self) -> None:
        """An emitter dies silently when its directory is deleted, and follows one that is moved aside."""
        if self._observer is None:
            return
        threads = (self._observer, *self._observer.emitters)
        if not all(thread.is_alive() for thread in threads) or self._inode != _inode(self._top):
            self.stop()
            self._start()
            self._changes.on_doubt(self._top)

    def stop(self) -> None:
        observer, self._observer = self._observer, None
        self._changes.has_events = False
        if observer:
            with contextlib.suppress(OSError, RuntimeError):
                observer.stop()
                observer.join(5)

    def _start(self) -> None:
        self._observer, self._inode = Observer(), _inode(self._top)
        try:
            self._observer.schedule(self, self._top, recursive=True, event_filter=_KINDS)
            self._observer.start()
            self._changes.has_events = True
        except OSError as error:
            self.stop()
            log.warning(
                "cannot watch %s (%s), so it is polled; if a limit was reached, raise it with sysctl fs.inotify",
                one_line(self._top),
                error.strerror,
            )


def _inode(path: str) -> int | None:
    with contextlib.suppress(OSError):
        return os.stat(path).st_ino
    return None
