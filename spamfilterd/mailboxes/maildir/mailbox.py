"""The mailbox interface on a Maildir. A key is the unique part of a file's name. Every failure is a MailboxError.

Other programs rename files at any moment, so a file that is not where it was is looked for again.
"""

import contextlib
import errno
import heapq
import logging
import os
import stat
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from spamfilterd.errors import MailboxError
from spamfilterd.mailboxes import roles, unpack
from spamfilterd.mailboxes.interface import Fetched, Flags, Folder
from spamfilterd.mailboxes.maildir import filenames, keywords
from spamfilterd.mailboxes.maildir.changes import Changes
from spamfilterd.mailboxes.maildir.finder import Finder
from spamfilterd.mailboxes.maildir.layout import Layout
from spamfilterd.mailboxes.maildir.storage import sync_directory
from spamfilterd.mailboxes.wording import printable, refuse_if

log = logging.getLogger(__name__)

POLL_INTERVAL = 2.0  # for changes that make no event

_ATTEMPTS = 5
_ADVICE = {
    errno.ENOSPC: "free some disk space",
    errno.EDQUOT: "free some of this user's disk quota",
    errno.EXDEV: "keep all folders on one file system, and under one ReadWritePaths entry of the service",
    errno.EROFS: "make the Maildir writable; under systemd, add it to ReadWritePaths",
    errno.EACCES: "run as the owner of the Maildir, or mend its permissions",
    errno.EPERM: "run as the owner of the Maildir, or mend its permissions",
}

Result = TypeVar("Result")


class MaildirMailbox:
    def __init__(self, path: str, junk: str | None, *, read_only: bool, watch: bool) -> None:
        self._junk = junk
        self._read_only = read_only
        self._changes = Changes()
        self._finder = Finder(self._changes)
        self._watcher = None
        with _translated("open the Maildir"):
            self._layout = Layout(path)
            self._directories = self._layout.scan()
        if watch:
            from spamfilterd.mailboxes.maildir.watcher import Watcher

            self._watcher = Watcher(self._layout.top, self._changes)

    def folders(self) -> list[Folder]:
        return roles.assign(self._rescan(), self._junk)

    def junk_folder(self, *, create: bool) -> str:
        name = roles.junk_target(self._rescan(), self._junk)
        if create and name not in self._directories:
            refuse_if(self._read_only)
            with _translated(f'create the folder "{printable(name)}"'):
                self._layout.create(name)
        return name

    def cannot_move(self) -> str | None:
        return None

    def keys(self, folder: str) -> list[str]:
        directory = self._directory(folder)
        if not directory:
            return []
        self._changes.start_listing(directory)
        with _translated("list a folder"):
            return self._finder.keys(directory)

    def newest(self, folder: str, keys: Sequence[str], count: int) -> list[str]:
        dated = self._for_each(folder, keys, "date mail", lambda path: os.lstat(path).st_mtime_ns)
        return [key for key, _ in heapq.nlargest(count, dated, key=lambda pair: pair[::-1])]

    def arrivals(self, folder: str) -> list[str] | None:
        directory = self._directory(folder)
        if self._watcher:
            self._watcher.revive()
        return self._changes.arrivals(directory) if directory else None

    def flags(self, folder: str, keys: Sequence[str]) -> dict[str, Flags]:
        directory = self._directory(folder)
        with _translated("list a folder"):
            places = self._finder.find(directory, keys) if directory else {}
        return {key: filenames.flags_of(place) for key, place in places.items()}

    def fetch(self, folder: str, keys: Sequence[str]) -> Iterator[Fetched]:
        return (fetched for _, fetched in self._for_each(folder, keys, "read mail", _read) if fetched)

    def move(self, folder: str, keys: Sequence[str], target: str) -> dict[str, str | None]:
        refuse_if(self._read_only)
        destination = self._directory(target)
        if not destination:
            raise MailboxError(f'the folder "{printable(target)}" does not exist, so nothing was moved; create it')
        if folder == target:
            return {}
        purpose = f'move mail to "{printable(target)}"'
        sources: set[str] = set()
        results = self._for_each(folder, keys, purpose, lambda path: self._rename(path, destination, sources))
        try:
            return {key: new_key for key, new_key in results if new_key}
        finally:
            # The target first: a power cut in between leaves two names rather than none.
            with _translated(purpose):
                for directory in [*{f"{destination}/{os.path.basename(source)}" for source in sources}, *sources]:
                    sync_directory(directory)

    def finish_move(self, folder: str, key: str) -> None:
        refuse_if(self._read_only)
        list(self._for_each(folder, [key], "remove the source of a move", _remove))

    def wait(self, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while True:
            self._layout.check()
            if self._watcher:
                self._watcher.revive()
            changed = self._changes.wait(min(POLL_INTERVAL, deadline - time.monotonic()))
            if changed is not None or time.monotonic() >= deadline:
                return bool(changed)

    def wake(self) -> None:
        self._changes.wake()

    def close(self) -> None:
        if self._watcher:
            self._watcher.stop()

    def _rescan(self) -> roles.Listing:
        with _translated("list the folders"):
            self._directories = self._layout.scan()
        self._changes.forget_others(set(self._directories.values()))
        return dict.fromkeys(self._directories, ())

    def _directory(self, folder: str) -> str | None:
        if folder not in self._directories or not filenames.is_maildir(self._directories[folder]):
            self._rescan()
        return self._directories.get(folder)

    def _for_each(
        self, folder: str, keys: Sequence[str], purpose: str, action: Callable[[str], Result]
    ) -> Iterator[tuple[str, Result]]:
        """Acts on the file of each key that is still there, in order."""
        directory = self._directory(folder)
        if not directory:
            return
        with _translated(purpose):
            places = self._finder.find(directory, keys)
            for position, key in enumerate(keys):
                for _ in range(_ATTEMPTS):
                    if key not in places:
                        break
                    try:
                        result = action(f"{directory}/{places[key]}")
                    except FileNotFoundError:
                        # One renamed file is often the first of many, so all that remain are found in one go.
                        places = self._finder.find(directory, [key for key in keys[position:] if key in places])
                    else:
                        yield key, result
                        break

    def _rename(self, path: str, destination: str, sources: set[str]) -> str | None:
        """The new name holds 64 random bits, so the rename cannot land on another file."""
        source, name = os.path.split(path)
        folder, part = os.path.split(source)
        letters = keywords.translate(filenames.letters_of(name), folder, destination)
        if letters is None:
            log.warning("%s stays: its keywords do not fit into %s", printable(path), printable(destination))
            return None
        new_name = filenames.fresh_name(name, letters)
        try:
            os.rename(path, f"{destination}/{part}/{new_name}")
        except FileNotFoundError:
            if filenames.is_maildir(destination):
                raise
            raise MailboxError(f"{printable(destination)} vanished during a move; the mail stays") from None
        sources.add(source)
        self._changes.remember(folder, filenames.key_of(name), 0.0)
        self._changes.remember(destination, filenames.key_of(new_name), f"{part}/{new_name}")
        return filenames.key_of(new_name)


def _read(path: str) -> Fetched | None:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # a stray pipe must not hang us
        try:
            status = os.fstat(descriptor)
            raw = unpack.read_message(descriptor) if stat.S_ISREG(status.st_mode) else b""
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOMEM):
            raise
        if error.errno == errno.ENOENT and not os.path.islink(path):
            raise
        return None
    name = os.path.basename(path)
    return Fetched(filenames.key_of(name), filenames.flags_of(name), status.st_mtime, raw) if raw else None


def _remove(path: str) -> None:
    os.unlink(path)
    sync_directory(os.path.dirname(path))


@contextlib.contextmanager
def _translated(purpose: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f" at {printable(error.filename)}" if error.filename else ""
        advice = _ADVICE.get(error.errno or 0, "check the disk and try again")
        raise MailboxError(f"cannot {purpose}: {error.strerror}{where}; {advice}") from error
