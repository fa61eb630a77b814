"""Writes a file whole or not at all. Any failure is an OSError, and leaves the old file as it was."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO
lazy import tempfile  # slow to import, and scoring never writes


@contextmanager
def written_whole(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A private file that takes the place of `path`, durably, if the block succeeds."""
    folder, name = os.path.split(os.path.abspath(path))
    descriptor, scratch = tempfile.mkstemp(prefix=f".{name}.", dir=folder)
    try:
        with open(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        os.replace(scratch, path)
    except BaseException:
        os.unlink(scratch)
        raise
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
