"""Reads a file or pipe whose first bytes have been taken already."""

import io
import os


class Resumed(io.RawIOBase):
    """A file or pipe from its beginning, although its first bytes have been read already."""

    def __init__(self, start: bytes, descriptor: int) -> None:
        self._start = io.BytesIO(start)
        self._descriptor = descriptor

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        return self._start.readinto(buffer) or os.readv(self._descriptor, [buffer])
