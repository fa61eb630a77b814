"""Reads the messages at the paths that the user names: files, folders of files, Maildirs, mboxes and pipes.

Nothing is raised: what cannot be read becomes an item with an error, and the rest goes on.
"""

import itertools
import os
import stat
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from spamfilterd.mailboxes import mbox, unpack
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
            if start.startswith(unpack.PACKED) or _may_hold_several(start):
                yield from _read_stream(place, start, descriptor)
            else:
                yield Stored(place, start)
        finally:
            os.close(descriptor)
    except OSError as error:
        yield _failure(place, error)


def _may_hold_several(start: bytes) -> bool:
    return start.startswith(b"From ") and (len(start) == READ_LIMIT or mbox.has_separator(start))


def _read_stream(path: str, start: bytes, descriptor: int) -> Iterator[Stored]:
    stream = unpack.open_stream(start, descriptor)
    start = unpack.read_block(stream)
    if not _may_hold_several(start) or _is_in_maildir(path):
        yield Stored(path, start)
        return
    messages = mbox.split(itertools.chain([start], iter(lambda: unpack.read_block(stream), b"")))
    first, second = next(messages), next(messages, None)
    if second is None:
        yield Stored(path, first)
        return
    for number, message in enumerate(itertools.chain([first, second], messages), 1):
        yield Stored(f"{path}:{number}", mbox.restore(message))


def _is_in_maildir(path: str) -> bool:
    """A file there is one message, even if its body quotes a whole mbox."""
    folder, part = os.path.split(os.path.dirname(os.path.abspath(path)))
    return part in ("cur", "new") and all(os.path.isdir(os.path.join(folder, name)) for name in ("cur", "new"))


def _walk(folder: str, above: frozenset[str]) -> Iterator[Place]:
    real = os.path.realpath(folder)
    if real in above:  # a link back up the tree
        return
    names, subfolders = [], set()
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith("."):
                    continue
                if entry.is_symlink() and not os.path.exists(entry.path):
                    names.append(entry.name)  # `read` will say what is wrong with it
                elif entry.is_file():  # opening a stray pipe would hang
                    names.append(entry.name)
                elif entry.is_dir():
                    names.append(entry.name)
                    subfolders.add(entry.name)
    except OSError as error:
        yield _failure(folder, error)
        return
    if {"cur", "new"} <= subfolders:
        names = ["cur", "new"]
    prefix = os.path.join(folder, "")
    for name in sorted(names):
        if name in subfolders:
            yield from _walk(prefix + name, above | {real})
        else:
            yield prefix + name


def _failure(path: str, error: OSError | ValueError) -> Stored:
    return Stored(path, b"", f"cannot read it: {getattr(error, 'strerror', None) or error}")
