"""Reads the messages at the paths that the user names: files, folders, Maildirs, mboxes, archives and pipes.

Nothing is raised: what cannot be read becomes an item with an error, and the rest goes on. A file that is not mail is
an error if it was named, and is skipped if it was found in a folder or archive.
"""

import itertools
import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from enum import Enum
from typing import IO, NamedTuple

from spamfilterd.mailboxes import archives, formats, mbox, unpack
from spamfilterd.mailboxes.maildir.filenames import PARTS, is_maildir
from spamfilterd.message.limits import READ_LIMIT

_LARGE = 4 * READ_LIMIT
_APPLE_ATTACHMENTS = "Attachments"
_COPIES = (".mozmsgs", "__MACOSX")  # Thunderbird's excerpts for the desktop's search, and the Finder's file attributes


class Skip(Enum):
    """Why something was left out, for one and for several."""

    NOT_MAIL = "file that is not mail", "files that are not mail"
    DELETED = "deleted message", "deleted messages"
    FILED_AS_SPAM = "message that is filed as spam", "messages that are filed as spam"
    SENT_OR_TRASHED = "sent, draft or trashed message", "sent, draft or trashed messages"
    NO_ROLE = "message in a folder of no known role", "messages in folders of no known role"


def skipped_text(counts: Mapping[Skip, int]) -> str:
    return f"Skipped {', '.join(f'{counts[why]:,} {why.value[counts[why] > 1]}' for why in Skip if counts.get(why))}."


class Stored(NamedTuple):
    path: str  # FILE, ARCHIVE/FILE, and either with :N for the Nth of several messages in an mbox
    raw: bytes  # at most READ_LIMIT bytes
    error: str | None = None
    skip: Skip | None = None


class File(NamedTuple):
    path: str
    was_named: bool


# A small file, or a message that is already read. Only this process can read its pipes, and a large mbox is split
# here so that it can be shared out too.
Place = File | Stored


def read_messages(paths: Iterable[str]) -> Iterator[Stored]:
    """Without what is skipped."""
    return (stored for place in locate(paths) for stored in read(place) if not stored.skip)


def locate(paths: Iterable[str], *, subfolders: bool = False) -> Iterator[Place]:
    """Places that any process with the same working directory can `read`, in order.

    `subfolders` takes in the folders of a Maildir, such as .Junk, besides its own messages.
    """
    for path in paths:
        try:
            status = os.stat(path)
        except (OSError, ValueError) as error:
            yield _failure(path, error)
            continue
        if stat.S_ISDIR(status.st_mode):
            for found in _walk(path, frozenset(), subfolders):
                yield from (
                    [found] if isinstance(found, Stored) else _places(File(found[0], False), found[1], subfolders)
                )
        elif stat.S_ISREG(status.st_mode) and not path.startswith(("/dev/", "/proc/")):
            yield from _places(File(path, True), status.st_size, subfolders)
        else:
            yield from read(File(path, True), subfolders=subfolders)


def _places(file: File, size: int, subfolders: bool) -> Iterable[Place]:
    return [file] if size < _LARGE else read(file, subfolders=subfolders)


def list_files(path: str) -> Iterator[str]:
    """The path of each file at or below `path`, as `Stored` gives it. Errors are left to `read`."""
    if os.path.isdir(path):
        paths = [found[0] for found in _walk(path, frozenset(), True) if not isinstance(found, Stored)]
    else:
        paths = [path] if os.path.isfile(path) else []
    for file in paths:
        with suppress(OSError), open(file, "rb") as stream:
            if archives.is_archive(unpack.read_block(unpack.unpacked(stream), 512)):
                yield from (f"{file}/{name}" for name, _ in archives.members(file))
            else:
                yield file


def read(place: Place, *, subfolders: bool = False) -> Iterator[Stored]:
    if isinstance(place, Stored):
        yield place
        return
    try:
        descriptor = os.open(place.path, os.O_RDONLY)
        try:
            start = unpack.read_start(descriptor)
            if start.startswith(unpack.PACKED) or mbox.may_hold_several(start) or archives.is_archive(start):
                yield from _read_stream(place, unpack.open_stream(start, descriptor), subfolders)
            else:
                yield _single(place, start)
        finally:
            os.close(descriptor)
    except OSError as error:
        yield _failure(place.path, error)


def _read_stream(file: File, stream: IO[bytes], subfolders: bool) -> Iterator[Stored]:
    start = unpack.read_block(stream)
    if archives.is_archive(start):
        return _read_archive(file, subfolders)
    return iter([_single(file, start)]) if _is_in_maildir(file.path) else _read_mbox(file, start, stream)


def _read_archive(file: File, subfolders: bool) -> Iterator[Stored]:
    """An archive within it is not mail."""
    has_mail = False
    for name, content in archives.members(file.path):
        *folders, leaf = [part for part in name.split("/") if part not in ("", ".")] or [name]
        # The first folder may be the very one that the user packed, such as .Junk or .thunderbird.
        is_dotted = any(folder.startswith(".") for folder in folders[1:]) and not subfolders
        is_being_delivered = folders[-1:] == ["tmp"] and leaf[:1].isdigit()
        if is_dotted or is_being_delivered or leaf.startswith(".") or _holds_copies("/".join(folders)):
            continue
        member = File(f"{file.path}/{name}", False)
        try:
            stream = unpack.unpacked(content)
            start = unpack.read_block(stream)
            is_one = bool(folders) and folders[-1] in PARTS
            for stored in [_single(member, start)] if is_one else _read_mbox(member, start, stream):
                has_mail = has_mail or stored.skip is not Skip.NOT_MAIL
                yield stored
        except OSError as error:
            has_mail = True
            yield _failure(member.path, error)
    if file.was_named and not has_mail:
        yield Stored(file.path, b"", "it is an archive with no mail in it")


def _read_mbox(file: File, start: bytes, stream: IO[bytes]) -> Iterator[Stored]:
    if not mbox.may_hold_several(start):
        yield _single(file, start)
        return
    messages = mbox.split(start, iter(lambda: unpack.read_block(stream), b""))
    first = next(messages)
    second = next(messages, None)
    if second is None:
        yield _single(file, first)
        return
    for number, message in enumerate(itertools.chain([first, second], messages), 1):
        path = f"{file.path}:{number}"
        yield (
            Stored(path, b"", skip=Skip.DELETED) if formats.is_deleted(message) else Stored(path, mbox.restore(message))
        )


def _single(file: File, start: bytes) -> Stored:
    if mbox.is_unsplittable(start):
        return Stored(file.path, b"", "it is an mbox saved as UTF-16 or with CR line ends; save it as UTF-8 with LF")
    raw = formats.unwrapped(start)
    if not formats.is_mail(raw):
        if file.was_named:
            return Stored(file.path, b"", formats.why_not_mail(raw))
        return Stored(file.path, b"", skip=Skip.NOT_MAIL)
    return Stored(file.path, b"", skip=Skip.DELETED) if formats.is_deleted(raw) else Stored(file.path, raw)


def is_one_plain_message(content: bytes) -> bool:
    """Whether `read` would give a file of this content as it is, and nothing in it says where it was filed."""
    start = content[:READ_LIMIT]
    is_as_it_is = bool(start) and _single(File("", True), start).raw == start
    return is_as_it_is and not mbox.may_hold_several(start) and formats.takeout_labels(start) is None


def _is_in_maildir(path: str) -> bool:
    """A file there is one message, even if its body quotes a whole mbox."""
    folder, part = os.path.split(os.path.dirname(os.path.abspath(path)))
    return part in PARTS and is_maildir(folder)


def _holds_copies(folder: str) -> bool:
    """Whether it is, or is in, a folder where a program keeps parts of messages that are stored whole elsewhere."""
    parts = folder.split("/")
    return any(part.endswith(_COPIES) for part in parts) or (_APPLE_ATTACHMENTS in parts and ".mbox/" in folder)


def _walk(folder: str, above: frozenset[str], subfolders: bool) -> Iterator[tuple[str, int] | Stored]:
    """The path and size of each regular file, and a `Stored` for each error."""
    real = os.path.realpath(folder)
    if real in above or (above and _holds_copies(real)):  # the first is a link back up the tree
        return
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        yield _failure(folder, error)
        return
    prefix = os.path.join(folder, "")
    if is_maildir(folder):
        others = [name for name in names if subfolders and name not in (*PARTS, "tmp") and os.path.isdir(prefix + name)]
        names = ["cur", "new", *others]
    else:
        names = [name for name in names if name[0] != "." or (subfolders and is_maildir(prefix + name))]
    for name in names:
        path = prefix + name
        try:
            status = os.stat(path)
        except OSError as error:
            yield _failure(path, error)
            continue
        if stat.S_ISDIR(status.st_mode):
            yield from _walk(path, above | {real}, subfolders)
        elif stat.S_ISREG(status.st_mode):  # opening a stray pipe would hang
            yield path, status.st_size


def _failure(path: str, error: OSError | ValueError) -> Stored:
    return Stored(path, b"", f"cannot read it: {getattr(error, 'strerror', None) or error}")
