"""Writes a file whole or not at all. A path that cannot be written raises UserError before the work starts."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from spamfilterd.errors import UserError


@contextmanager
def replacing(path: str) -> Iterator[IO[bytes]]:
    """A private file that takes the place of `path` if the block succeeds. Pipes and devices are written directly."""
    if path.startswith("/dev/") or (os.path.exists(path) and not os.path.isfile(path)):
        with open(path, "ab") as stream:
            yield stream
        return
    target = os.path.realpath(path)
    try:
        descriptor, scratch = tempfile.mkstemp(prefix=".spamfilterd-", dir=os.path.dirname(target))
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}; choose a folder that you can write to") from error
    try:
        with open(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        os.replace(scratch, target)
    except BaseException:
        os.unlink(scratch)
        raise
