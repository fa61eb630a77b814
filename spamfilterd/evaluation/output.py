"""Writes a file whole or not at all. A path that cannot be written raises UserError before the work starts."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

from spamfilterd.errors import UserError
from spamfilterd.wholefile import written_whole


@contextmanager
def replacing(path: str) -> Iterator[IO[bytes]]:
    """A private file that takes the place of `path` if the block succeeds. Pipes and devices are written directly."""
    if path.startswith("/dev/") or (os.path.exists(path) and not os.path.isfile(path)):
        with open(path, "ab") as stream:
            yield stream
        return
    with ExitStack() as stack:
        try:
            file = stack.enter_context(written_whole(os.path.realpath(path)))
        except OSError as error:
            raise UserError(f"cannot write {path}: {error.strerror}; choose a folder that you can write to") from error
        yield file
