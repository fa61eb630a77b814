"""Reads the start of a stored message, which Dovecot or the user may have compressed. Failures are OSError."""

import io
import os

from spamfilterd.message.limits import READ_LIMIT

_UNSUPPORTED = {
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zXZ\x00": "compressed with xz",
    b"Dovecot-LZ4": "compressed with LZ4",
    b"CRYPTED\x03\x07": "encrypted by Dovecot",
}
_GZIP = b"\x1f\x8b"
_BZIP2 = tuple(b"BZh%d" % level for level in range(1, 10))
PACKED = (_GZIP, *_BZIP2, *_UNSUPPORTED)


class Resumed(io.RawIOBase):
    """A file or pipe from its beginning, although its first bytes have been read already."""

    def __init__(self, start: bytes, descriptor: int) -> None:
        self._start = io.BytesIO(start)
        self._descriptor = descriptor

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        return self._start.readinto(buffer) or os.readv(self._descriptor, [buffer])


def read_start(descriptor: int) -> bytes:
    """The first READ_LIMIT bytes as they are stored. A pipe gives them piece by piece."""
    start = os.read(descriptor, READ_LIMIT)
    while len(start) < READ_LIMIT and (more := os.read(descriptor, READ_LIMIT - len(start))):
        start += more
    return start


def open_stream(start: bytes, descriptor: int) -> io.BufferedIOBase:
    """The whole content, unpacked as it is read."""
    stream = io.BufferedReader(Resumed(start, descriptor))
    if start.startswith(_GZIP):
        import gzip

        return gzip.GzipFile(fileobj=stream)
    if start.startswith(_BZIP2):
        import bz2

        return bz2.BZ2File(stream)
    for magic, kind in _UNSUPPORTED.items():
        if start.startswith(magic):
            raise OSError(f"it is {kind}; unpack it first, or read it over IMAP")
    return stream


def read_block(stream: io.BufferedIOBase) -> bytes:
    import zlib

    try:
        return stream.read(READ_LIMIT)
    except (EOFError, zlib.error) as error:
        raise OSError(f"its compression is damaged: {error}") from error


def read_message(descriptor: int) -> bytes:
    start = read_start(descriptor)
    return read_block(open_stream(start, descriptor)) if start.startswith(PACKED) else start
