"""Keeps our keywords for a whole Maildir in one file, since clients drop or garble keyword letters in a move.

A line holds a message's identity, its route and one keyword. Lines are appended under flock, and one that was cut
short is ignored. Failures are OSError.
"""

import contextlib
import fcntl
import io
import os
from collections.abc import Iterable, Iterator

from spamfilterd.mailboxes.keywords import FOR_MARK
from spamfilterd.mailboxes.maildir.storage import copy_access, replace_file
from spamfilterd.message.headers import Headers
from spamfilterd.message.identity import identity

FILE_NAME = "spamfilterd-marks"
SIZE_LIMIT = 1024 * 1024  # bytes, or about 14,000 lines; a file that outgrows it is cut to half

MessageName = tuple[str, str]  # identity and route, as in the file


def name_of(raw: bytes) -> MessageName:
    return identity(raw).hex(), str(Headers(raw).route())


class MarkFile:
    def __init__(self, inbox: str) -> None:
        self._path = os.path.join(inbox, FILE_NAME)
        self._stamp: tuple[int, int, int] | None = None
        self._content = b""  # whole lines only. It is searched as it is, as an index takes far more memory.

    def is_writable(self) -> bool:
        folder = os.path.dirname(self._path)
        return all(os.access(path, os.W_OK) for path in (folder, self._path) if os.path.lexists(path))

    def refresh(self) -> None:
        """Reads what has changed in the file."""
        try:
            status = os.stat(self._path)
            stamp = (status.st_ino, status.st_size, status.st_mtime_ns)
            if stamp != self._stamp:
                with open(self._path, "rb") as file:
                    self._load(file.read())
                self._stamp = stamp
        except FileNotFoundError, PermissionError:
            self._load(b"")

    def keywords_of_message(self, raw: bytes) -> set[str]:
        """As of the last `refresh`. The message is hashed only if there are marks, and parsed only if it has some."""
        if not self._content or identity(raw).hex().encode() not in self._content:
            return set()
        return self.keywords(name_of(raw))

    def keywords(self, name: MessageName) -> set[str]:
        content, opening = self._content, f"{name[0]} {name[1]} ".encode()
        found, end = set(), 0
        while (start := content.find(opening, end)) >= 0:
            end = content.index(b"\n", start)
            found.add(content[start + len(opening) : end].decode("latin-1"))
        return found

    @contextlib.contextmanager
    def locked(self) -> Iterator[io.FileIO]:
        """Opens the file for one `add`, with no other writer, and with `keywords` up to date."""
        while True:
            with io.FileIO(self._path, "a+", opener=_open_no_link) as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                with contextlib.suppress(FileNotFoundError):
                    if not os.path.samestat(os.fstat(file.fileno()), os.stat(self._path)):
                        continue  # it was shortened, and so replaced, while we waited
                file.seek(0)
                self._load(file.readall())
                if not self._content:
                    copy_access(os.path.dirname(self._path), self._path, 0o666)
                yield file
                return

    def add(self, file: io.FileIO, names: Iterable[MessageName], keyword: str) -> None:
        """Durably gives the keyword to those that lack it."""
        lacking = (name for name in dict.fromkeys(names) if keyword not in self.keywords(name))
        new = "".join(f"{message} {route} {keyword}\n" for message, route in lacking).encode()
        if len(self._content) + len(new) > SIZE_LIMIT:
            replace_file(self._path, _shortened(self._content + new))
        elif new:
            file.truncate(len(self._content))
            try:
                while new:
                    new = new[file.write(new) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(len(self._content))
                raise

    def _load(self, content: bytes) -> None:
        self._content, self._stamp = content[: content.rfind(b"\n") + 1], None


def _open_no_link(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW, 0o600)


def _shortened(content: bytes) -> bytes:
    """The latest claims and the latest other marks, with room for each, so that a flood of spam evicts no rescue."""
    endings = tuple(f" {keyword}\n".encode() for keyword in FOR_MARK.values())
    room = {True: SIZE_LIMIT // 4, False: SIZE_LIMIT // 4}
    kept = []
    for line in reversed(content.splitlines(keepends=True)):
        is_mark = line.endswith(endings)
        room[is_mark] -= len(line)
        if room[is_mark] >= 0:
            kept.append(line)
    return b"".join(reversed(kept))
