"""What happened in each folder since it was listed, from file events and from the times of its directories.

Events are hints. Whenever they may not be the whole story, the answer is that the folder must be listed again.
Events arrive in the watcher's thread; all else runs in the mailbox's.
"""

import collections
import dataclasses
import os
import sys
import threading
import time

from spamfilterd.mailboxes.maildir.filenames import PARTS, key_of

RELIST_INTERVAL = 600.0  # a change over NFS can hide behind a local one
EVENT_LAG = 0.1  # how long an event may take to reach us
_MOST_PENDING = 10_000
_MOST_REMEMBERED = 5_000

Stamp = tuple[int, int] | None  # a directory's inode and mtime


@dataclasses.dataclass
class _Cursor:
    listed: dict[str, Stamp]  # by part, from just before the listing
    explained: dict[str, Stamp]  # as of the last event
    settled: bool  # the listing came late enough for any further change to show in the stamps
    since: float
    pending: dict[str, None] = dataclasses.field(default_factory=dict)


class Changes:
    def __init__(self) -> None:
        self.has_events = False
        self._condition = threading.Condition()
        self._cursors: dict[str, _Cursor] = {}
        # By directory and key: where the file was last seen, such as cur/NAME, or when it was seen to go.
        self._whereabouts: collections.OrderedDict[tuple[str, str], str | float] = collections.OrderedDict()
        self._changed = self._woken = False

    def start_listing(self, folder: str) -> None:
        with self._condition:
            if not self._is_explained(folder):  # what was seen to go may have come back unseen
                for seen in [seen for seen in self._whereabouts if seen[0] == folder]:
                    del self._whereabouts[seen]
            stamps = stamps_of(folder)
            self._cursors[folder] = _Cursor(
                stamps, dict(stamps), all(map(_is_settled, stamps.values())), time.monotonic()
            )

    def arrivals(self, folder: str) -> list[str] | None:
        with self._condition:
            cursor = self._cursors.get(folder)
            if cursor is None:
                return None
            stamps = stamps_of(folder)
            quiet = cursor.settled and stamps == cursor.listed
            if self.has_events:
                trusted = quiet or time.monotonic() < cursor.since + RELIST_INTERVAL
                trusted = trusted and self._condition.wait_for(lambda: stamps_of(folder) == cursor.explained, EVENT_LAG)
            else:
                trusted = quiet
            if not trusted or self._cursors.get(folder) is not cursor:
                self._cursors.pop(folder, None)
                return None
            keys, cursor.pending = list(cursor.pending), {}
            return keys

    def last_seen(self, folder: str, key: str) -> str | None:
        place = self._whereabouts.get((folder, key))
        return place if isinstance(place, str) else None

    def saw_leave(self, folder: str, keys: set[str]) -> set[str]:
        """Those that events prove gone. A rename can show as a removal, with the new name close behind."""
        if not self.has_events or not keys:
            return set()
        with self._condition:
            if folder not in self._cursors or not self._condition.wait_for(
                lambda: self._is_explained(folder), EVENT_LAG
            ):
                return set()
            left = {key: at for key in keys if isinstance(at := self._whereabouts.get((folder, key)), float)}
        time.sleep(max(0.0, max(left.values(), default=0.0) + EVENT_LAG - time.monotonic()))
        return {key for key, at in left.items() if self._whereabouts.get((folder, key)) == at}

    def remember(self, folder: str, key: str, place: str | float) -> None:
        with self._condition:
            self._whereabouts[sys.intern(folder), key] = place
            self._whereabouts.move_to_end((folder, key))
            if len(self._whereabouts) > _MOST_REMEMBERED:
                self._whereabouts.popitem(last=False)

    def on_file(self, path: str, *, present: bool) -> None:
        directory, name = os.path.split(path)
        folder, part = os.path.split(directory)
        if part not in PARTS:
            return
        key, place = key_of(name), f"{part}/{name}"
        with self._condition:
            cursor = self._cursors.get(folder)
            if cursor:
                stamp, before = _stamp(directory), cursor.explained[part]
                if stamp and before and stamp[0] == before[0]:
                    cursor.explained[part] = stamp
            if name.startswith("."):
                pass
            elif present:
                self.remember(folder, key, place)
                if cursor:
                    cursor.pending[key] = None
                    if len(cursor.pending) > _MOST_PENDING:
                        del self._cursors[folder]
            elif self._whereabouts.get((folder, key), place) == place:
                self.remember(folder, key, time.monotonic())
            self._changed = True
            self._condition.notify_all()

    def on_doubt(self, directory: str) -> None:
        """Events were lost, or directories came or went, at or below this one."""
        with self._condition:
            for folder in list(self._cursors):
                if any(f"{folder}/{part}/".startswith(directory + "/") for part in PARTS):
                    del self._cursors[folder]
            self._whereabouts.clear()
            self._changed = True
            self._condition.notify_all()

    def wait(self, timeout: float) -> bool | None:
        """True after a change, False if woken, None when the time is up."""
        with self._condition:
            self._condition.wait_for(lambda: self._changed or self._woken, timeout)
            if not (self._changed or self._woken):
                return None if all(map(self._is_explained, self._cursors)) else True
            changed, self._changed, self._woken = self._changed, False, False
            return changed

    def wake(self) -> None:
        with self._condition:
            self._woken = True
            self._condition.notify_all()

    def forget_others(self, folders: set[str]) -> None:
        with self._condition:
            self._cursors = {folder: cursor for folder, cursor in self._cursors.items() if folder in folders}

    def _is_explained(self, folder: str) -> bool:
        cursor = self._cursors.get(folder)
        return cursor is not None and stamps_of(folder) == cursor.explained


def stamps_of(folder: str) -> dict[str, Stamp]:
    return {part: _stamp(f"{folder}/{part}") for part in PARTS}


def _stamp(directory: str) -> Stamp:
    try:
        status = os.stat(directory)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


def _is_settled(stamp: Stamp) -> bool:
    """Two changes within one tick of the file system's clock leave the same mtime."""
    if stamp is None:
        return True
    tick = 2 * 10**9 if stamp[1] % 10**9 == 0 else 2 * 10**7
    return abs(time.time_ns() - stamp[1]) > tick
