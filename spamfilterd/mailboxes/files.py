"""Reads the messages at the paths that the user names: files, folders of files, Maildirs, mboxes and pipes.

Nothing is raised: what cannot be read becomes an item with an error, and the rest goes on.
"""

import itertools
import os
import stat
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from spamfilterd.mailboxes import mbox, unpack
from spamfilterd.mailboxes.maildir.filenames import PARTS, is_maildir
from spamfilterd.message.limits import READ_LIMIT

_LARGE = 4 * READ_LIMIT


class Stored(NamedTuple):
    path: str  # FILE, or FILE:N for the Nth of several messages in an mbox
    raw: bytes  # at most READ_LIMIT bytes
    error: str | None = None


# The path of a small file, or a message that is already read. Only this process can read its pipes, and a large
# mbox is split here so that it can be shared out too.
Place = str | Stored


def read_messages(paths: Iterable[str]) -> Iterator[Stored]:
    for place in locate(paths):
        yield from read(place)


def locate(paths: Iterable[str]) -> Iterator[Place]:
    """Places that any process with the same working directory can `read`, in order."""
    for path in paths:
        try:
            status = os.stat(path)
        except (OSError, ValueError) as error:
            yield _failure(path, error)
            continue
        if stat.S_ISDIR(status.st_mode):
            yield from _walk(path, frozenset())
        elif stat.S_ISREG(status.st_mode) and status.st_size < _LARGE and not path.startswith(("/dev/", "/proc/")):
            yield path
        else:
            yield from read(path)


def read(place: Place) -> Iterator[Stored]:
    if not isinstance(place, str):
        yield place
        return
    try:
        descriptor = os.open(place, os.O_RDONLY)
        try:
            start = unpack.read_start(descriptor)
            if start.startswith(unpack.PACKED) or mbox.may_hold_several(start):
                yield from _read_stream(place, start, descriptor)
            else:
                yield Stored(place, start)
        finally:
            os.close(descriptor)
    except OSError as error:
        yield _failure(place, error)


def _read_stream(path: str, start: bytes, descriptor: int) -> Iterator[Stored]:
    stream = unpack.open_stream(start, descriptor)
    start = unpack.read_block(stream)
    if not mbox.may_hold_several(start) or _is_in_maildir(path):
        yield Stored(path, start)
        return
    messages = mbox.split(start, iter(lambda: unpack.read_block(stream), b""))
    first = next(messages)
    second = next(messages, None)
    if second is None:
        yield Stored(path, first)
        return
    for number, message in enumerate(itertools.chain([first, second], messages), 1):
        yield Stored(f"{path}:{number}", mbox.restore(message))


def _is_in_maildir(path: str) -> bool:
    """A file there is one message, even if its body quotes a whole mbox."""
    folder, part = os.path.split(os.path.dirname(os.path.abspath(path)))
    return part in PARTS and is_maildir(folder)


def _walk(folder: str, above: frozenset[str]) -> Iterator[Place]:
    real = os.path.realpath(folder)
    if real in above:  # a link back up the tree
        return
    try:
        names = sorted(name for name in os.listdir(folder) if name[0] != ".")
    except OSError as error:
        yield _failure(folder, error)
        return
    prefix = os.path.join(folder, "")
    for name in ("cur", "new") if is_maildir(folder) else names:
        path = prefix + name
        try:
            status = os.stat(path)
        except OSError as error:
            yield _failure(path, error)
            continue
        if stat.S_ISDIR(status.st_mode):
            yield from _walk(path, above | {real})
        elif not stat.S_ISREG(status.st_mode):  # opening a stray pipe would hang
            continue
        elif status.st_size < _LARGE:
            yield path
        else:
            yield from read(path)


def _failure(path: str, error: OSError | ValueError) -> Stored:
    return Stored(path, b"", f"cannot read it: {getattr(error, 'strerror', None) or error}")
