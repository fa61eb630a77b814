"""The mailbox interface on a Maildir. A key is the unique part of a file's name. Every failure is a MailboxError.

Other programs rename files at any moment, so a file that is not where it was is looked for again.
"""

import contextlib
import errno
import functools
import heapq
import logging
import os
import stat
import time
from collections.abc import Callable, Iterator, Sequence

from spamfilterd.errors import MailboxError
from spamfilterd.mailboxes import keywords, roles, sync_traces, unpack
from spamfilterd.mailboxes.error_text import one_line
from spamfilterd.mailboxes.interface import Fetched, Flags, Folder, Marks, require_writable
from spamfilterd.mailboxes.maildir import dovecot_keywords, filenames, marks
from spamfilterd.mailboxes.maildir.changes import Changes, stamps_of
from spamfilterd.mailboxes.maildir.finder import Finder
from spamfilterd.mailboxes.maildir.layout import Layout
from spamfilterd.mailboxes.maildir.storage import sync_directory
from spamfilterd.mailboxes.maildir.sync_tools import SYNCED_FILE, SyncTools
lazy from spamfilterd.mailboxes.maildir.watcher import Watcher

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


class MaildirMailbox:
    def __init__(self, path: str, junk: str | None, unsure: str | None, *, read_only: bool, watch: bool) -> None:
        self._junk, self._unsure = junk, unsure
        self._read_only = read_only
        self._changes = Changes()
        self._finder = Finder(self._changes)
        self._watcher = None
        with _translated("open the Maildir"):
            self._layout = Layout(path)
            self._directories = self._layout.scan()
        self._marks = marks.MarkFile(self._layout.inbox)
        self._sync_tools = SyncTools(self._layout.top, self._layout.inbox, read_only=read_only)
        if watch:
            self._watcher = Watcher(self._layout.top, self._changes)

    def folders(self) -> list[Folder]:
        return roles.assign(self._rescan(), self._junk, self._unsure)

    def junk_folder(self, *, create: bool) -> str:
        choices = roles.junk_choices(self._rescan(), self._junk, self._unsure)
        name = next((name for name in choices if not self._why_unsynced(name)), choices[0])
        if create:
            self._create(name)
        return name

    def unsure_folder(self, *, create: bool) -> str | None:
        name = self._unsure and roles.unsure_target(self._rescan(), self._junk, self._unsure)
        if name and create:
            self._create(name)
        return name

    def cannot_move(self) -> str | None:
        if not self._sync_tools.tool():
            return None
        targets = filter(None, (self.junk_folder(create=False), self.unsure_folder(create=False)))
        return next(filter(None, map(self._why_unsynced, targets)), None)

    def keeps_marks(self) -> bool:
        return self._marks.is_writable()

    def changed_at(self, folder: str) -> float | None:
        directory = self._directory(folder)
        stamps = stamps_of(directory).values() if directory else ()
        return max((stamp[1] / 1e9 for stamp in stamps if stamp), default=None)

    def keys(self, folder: str) -> list[str]:
        directory = self._directory(folder)
        if not directory:
            return []
        self._changes.start_listing(directory)
        with _translated("list a folder"):
            return list(map(filenames.escape, self._finder.keys(directory)))

    def newest(self, folder: str, keys: Sequence[str], count: int) -> list[str]:
        dated = self._for_each(folder, keys, "date mail", lambda path: os.lstat(path).st_mtime_ns)
        return [key for key, _ in heapq.nlargest(count, dated, key=lambda pair: pair[::-1])]

    def arrivals(self, folder: str) -> list[str] | None:
        directory = self._directory(folder)
        if self._watcher:
            self._watcher.revive()
        keys = self._changes.arrivals(directory) if directory else None
        return None if keys is None else list(map(filenames.escape, keys))

    def flags(self, folder: str, keys: Sequence[str], *, routine: bool = False) -> dict[str, Flags]:
        directory = self._directory(folder)
        if not directory:
            return {}

        @functools.cache
        def flags_of(letters: str) -> Flags:
            return keywords.with_not_junk(filenames.flags_of(letters), dovecot_keywords.keywords_of(letters, directory))

        with _translated("list a folder"):
            return {key: flags_of(filenames.letters_of(place)) for key, place in self._find(directory, keys).items()}

    def fetch(self, folder: str, keys: Sequence[str], *, history: bool = False) -> Iterator[Fetched]:
        with _translated("read our marks"):
            self._marks.refresh()
        for message, from_dovecot in self._read_each(folder, keys):
            found = from_dovecot | self._marks.keywords_of_message(message.raw)
            yield message._replace(marks=keywords.marks_of(found)) if found else message

    def mark(self, folder: str, keys: Sequence[str], mark: Marks) -> None:
        require_writable(self._read_only)
        names = [marks.name_of(message.raw) for message, _ in self._read_each(folder, keys)]
        for one in mark if names and self.keeps_marks() else ():
            with _translated("mark mail"), self._marks.locked() as file:
                self._marks.add(file, names, keywords.FOR_MARK[one])

    def claim(self, folder: str, keys: Sequence[str], owner: str) -> list[str]:
        require_writable(self._read_only)
        claim = keywords.claim_by(owner)
        names = {
            message.key: marks.name_of(message.raw)
            for message, from_dovecot in self._read_each(folder, keys)
            if keywords.is_claimable(from_dovecot, claim)
        }
        if not names or not self.keeps_marks():
            return list(names)
        with _translated("mark mail"), self._marks.locked() as file:
            won = [key for key, name in names.items() if keywords.is_claimable(self._marks.keywords(name), claim)]
            self._marks.add(file, (names[key] for key in won), claim)
        return won

    def move(self, folder: str, keys: Sequence[str], target: str) -> dict[str, str | None]:
        require_writable(self._read_only)
        destination = self._directory(target)
        if not destination:
            raise MailboxError(f'the folder "{one_line(target)}" does not exist, so nothing was moved; create it')
        if folder == target:
            return {}
        if reason := self._why_unsynced(target):
            raise MailboxError(reason)
        purpose = f'move mail to "{one_line(target)}"'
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
        require_writable(self._read_only)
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

    def _create(self, folder: str) -> None:
        if folder not in self._directories:
            require_writable(self._read_only)
            if reason := self._why_unsynced(folder):
                raise MailboxError(reason)
            with _translated(f'create the folder "{one_line(folder)}"'):
                self._layout.create(folder)

    def _why_unsynced(self, folder: str) -> str | None:
        """Why mail that is moved there would leave the server for good, if it would."""
        tool, directory = self._sync_tools.tool(), self._directories.get(folder)
        if not tool or (directory and self._sync_tools.is_synced(tool, directory)):
            return None
        setting = "`Patterns`, with `Create Near`," if tool == "mbsync" else "`folderfilter`"
        override = f", or, if it does sync it, create the file {one_line(directory)}/{SYNCED_FILE}" if directory else ""
        return (
            f'{tool} is not known to sync a folder "{one_line(folder)}", and mail moved there would vanish from the '
            f"server, so nothing is moved; create it on the server, let {setting} take it in and run {tool}, "
            f"or name a synced folder in the config{override}"
        )

    def _find(self, directory: str, keys: Sequence[str]) -> dict[str, str]:
        places = self._finder.find(directory, list(map(filenames.unescape, keys)))
        return {filenames.escape(key): place for key, place in places.items()}

    def _read_each(self, folder: str, keys: Sequence[str]) -> Iterator[tuple[Fetched, frozenset[str]]]:
        """Each readable message, as yet without marks, and the keywords that Dovecot has for it."""
        keywords_of = functools.cache(dovecot_keywords.keywords_of)

        def read(path: str) -> tuple[Fetched, frozenset[str]] | None:
            directory, _, name = path.rsplit("/", 2)
            found = keywords_of(filenames.letters_of(name), directory)
            message = _read(path, found)
            return (message, found) if message else None

        return (result for _, result in self._for_each(folder, keys, "read mail", read) if result)

    def _for_each[Result](
        self, folder: str, keys: Sequence[str], purpose: str, action: Callable[[str], Result]
    ) -> Iterator[tuple[str, Result]]:
        """Acts on the file of each key that is still there, in order."""
        directory = self._directory(folder)
        if not directory:
            return
        with _translated(purpose):
            places = self._find(directory, keys)
            for position, key in enumerate(keys):
                for _ in range(_ATTEMPTS):
                    if key not in places:
                        break
                    try:
                        result = action(f"{directory}/{places[key]}")
                    except FileNotFoundError:
                        # One renamed file is often the first of many, so all that remain are found in one go.
                        places = self._find(directory, [key for key in keys[position:] if key in places])
                    else:
                        yield key, result
                        break

    def _rename(self, path: str, destination: str, sources: set[str]) -> str | None:
        """The new name holds 64 random bits, so the rename cannot land on another file."""
        if (message := _read(path)) and message.placeholder:
            return None
        source, name = os.path.split(path)
        folder, part = os.path.split(source)
        letters = dovecot_keywords.translate(filenames.letters_of(name), folder, destination)
        if letters is None:
            log.warning("%s stays: its keywords do not fit into %s", one_line(path), one_line(destination))
            return None
        new_name = filenames.fresh_name(name, letters)
        try:
            os.rename(path, f"{destination}/{part}/{new_name}")
        except FileNotFoundError:
            if filenames.is_maildir(destination):
                raise
            raise MailboxError(f"{one_line(destination)} vanished during a move; the mail stays") from None
        sources.add(source)
        self._changes.remember(folder, filenames.key_of(name), 0.0)
        self._changes.remember(destination, filenames.key_of(new_name), f"{part}/{new_name}")
        return filenames.key_of(new_name)


def _read(path: str, found: keywords.Keywords = frozenset()) -> Fetched | None:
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
    if not raw:
        return None
    name = os.path.basename(path)
    return Fetched(
        filenames.escape(filenames.key_of(name)),
        keywords.with_not_junk(filenames.flags_of(filenames.letters_of(name)), found),
        status.st_mtime,
        raw,
        placeholder=sync_traces.is_placeholder(raw),
        synced=filenames.is_from_sync_tool(name) or sync_traces.has_sync_header(raw),
    )


def _remove(path: str) -> None:
    os.unlink(path)
    sync_directory(os.path.dirname(path))


@contextlib.contextmanager
def _translated(purpose: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f" at {one_line(error.filename)}" if error.filename else ""
        advice = _ADVICE.get(error.errno or 0, "check the disk and try again")
        raise MailboxError(f"cannot {purpose}: {error.strerror}{where}; {advice}") from error
