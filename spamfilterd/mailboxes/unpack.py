"""Reads the start of a stored message, which Dovecot or the user may have compressed. Failures are OSError."""

import io
import os
from typing import IO, cast
lazy import bz2
lazy import gzip
lazy import lzma
lazy from compression import zstd

from spamfilterd.message.limits import READ_LIMIT
from spamfilterd.resumed import Resumed

_UNSUPPORTED = {
    b"Dovecot-LZ4": "compressed with LZ4",
    b"CRYPTED\x03\x07": "encrypted by Dovecot",
}
_GZIP = b"\x1f\x8b"
_BZIP2 = tuple(b"BZh%d" % level for level in range(1, 10))
_XZ = b"\xfd7zXZ\x00"
_ZSTD = b"\x28\xb5\x2f\xfd"
PACKED = (_GZIP, *_BZIP2, _XZ, _ZSTD, *_UNSUPPORTED)


def read_start(descriptor: int) -> bytes:
    """The first READ_LIMIT bytes as they are stored. A pipe gives them piece by piece."""
    start = os.read(descriptor, READ_LIMIT)
    while len(start) < READ_LIMIT and (more := os.read(descriptor, READ_LIMIT - len(start))):
        start += more
    return start


def open_stream(start: bytes, descriptor: int) -> IO[bytes]:
    """The whole content, unpacked as it is read."""
    return unpacked(io.BufferedReader(Resumed(start, descriptor)))


def unpacked(stream: IO[bytes]) -> IO[bytes]:
    """Takes a buffered stream, which may or may not be compressed."""
    start = cast(io.BufferedReader, stream).peek(16)
    if start.startswith(_GZIP):
        return cast(IO[bytes], gzip.GzipFile(fileobj=stream, mode="rb"))
    if start.startswith(_BZIP2):
        return bz2.BZ2File(stream)
    if start.startswith(_XZ):
        return lzma.LZMAFile(stream)
    if start.startswith(_ZSTD):
        try:
            return cast(IO[bytes], zstd.ZstdFile(stream))
        except ImportError as error:  # many builds leave it out
            raise OSError("it is compressed with zstd, which this Python was built without") from error
    for magic, kind in _UNSUPPORTED.items():
        if start.startswith(magic):
            raise OSError(f"it is {kind}; unpack it first, or read it over IMAP")
    return stream


def read_block(stream: IO[bytes], size: int = READ_LIMIT) -> bytes:
    try:
        return stream.read(size)
    except OSError:
        raise
    except Exception as error:  # zlib, lzma, zstd, zipfile and tarfile each have errors of their own
        raise OSError(f"it is damaged or cut short: {error}") from error


def read_message(descriptor: int) -> bytes:
    start = read_start(descriptor)
    return read_block(open_stream(start, descriptor)) if start.startswith(PACKED) else start
