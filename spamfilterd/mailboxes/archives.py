"""Reads the files in a zip or tar archive without writing them anywhere. Failures are OSError."""

import io
import os
import stat
from collections.abc import Iterator
from typing import IO
lazy import tarfile
lazy import zipfile

from spamfilterd.mailboxes import unpack

FILE_LIMIT = 1_000_000
# An archive may unpack to so many times its size, or to the allowance if that is more. Mail shrinks to about a fifth.
EXPANSION_LIMIT = 100
ALLOWANCE = 256 * 1024 * 1024

_ZIP = (b"PK\x03\x04", b"PK\x05\x06")


def is_archive(start: bytes) -> bool:
    """Takes the start of a file, after any compression of the whole is undone."""
    return start.startswith(_ZIP) or (start[257:262] == b"ustar" and b"\0" in start[:257])


def members(path: str) -> Iterator[tuple[str, IO[bytes]]]:
    """The name and content of each regular file. The content can be read until the next is asked for."""
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise OSError("it is an archive in a pipe; name the archive's file")
    limit = max(ALLOWANCE, EXPANSION_LIMIT * status.st_size)
    with open(path, "rb") as file:
        try:
            for number, member in enumerate((_of_zip if file.peek(4).startswith(_ZIP) else _of_tar)(file, limit)):
                if number == FILE_LIMIT:
                    raise OSError(f"it holds over {FILE_LIMIT:,} files; unpack it first")
                yield member
        except (tarfile.TarError, zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise OSError(f"the archive is damaged or of an unknown kind: {error}") from error


def _too_large() -> OSError:
    return OSError(f"it unpacks to over {EXPANSION_LIMIT} times its size; if you trust it, unpack it first")


def _of_zip(file: IO[bytes], limit: int) -> Iterator[tuple[str, IO[bytes]]]:
    with zipfile.ZipFile(file) as archive:
        entries = sorted((entry for entry in archive.infolist() if not entry.is_dir()), key=lambda e: e.filename)
        if sum(entry.file_size for entry in entries) > limit:
            raise _too_large()
        if any(entry.flag_bits & 1 for entry in entries):
            raise OSError("the zip archive has a password; unpack it first")
        for entry in entries:
            with archive.open(entry) as content:
                yield entry.filename.replace("\\", "/"), content


def _of_tar(file: io.BufferedReader, limit: int) -> Iterator[tuple[str, IO[bytes]]]:
    with tarfile.open(fileobj=_Limited(unpack.unpacked(file), limit), mode="r|") as archive:
        while entry := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # it would keep every entry
            if entry.isreg() and not entry.issparse() and (content := archive.extractfile(entry)):
                yield entry.name, content


class _Limited(io.RawIOBase):
    def __init__(self, stream: IO[bytes], limit: int) -> None:
        self._stream, self._left = stream, limit

    def read(self, size: int = -1) -> bytes:
        data = unpack.read_block(self._stream, size)
        self._left -= len(data)
        if self._left < 0:
            raise _too_large()
        return data
