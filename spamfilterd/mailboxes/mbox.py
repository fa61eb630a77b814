"""Splits an mbox (RFC 4155) into messages, in bounded memory. An endless message amid others raises OSError."""

import codecs
import re
from collections.abc import Iterable, Iterator

from spamfilterd.message.fields import with_lf
from spamfilterd.message.limits import READ_LIMIT

LONGEST_MESSAGE = 256 * 1024 * 1024  # no server takes more; past it lies a compression bomb

# Bodies are not always escaped, so "From " alone is no proof. A separator has a time, or is Thunderbird's bare "From "
# or "From - ", and a header follows it.
_FROM_LINE = rb"(?:[^\n]{0,300}? \d\d?:\d\d[^\n]{0,60}|-? ?\r?)\n(?=>?From |[!-9;-~]{1,100}[ \t]?:)"
_LONGEST_SEPARATOR = 512
# People paste the output of git format-patch into mail, so its From line counts only in a file that starts with one.
_COMMIT = rb"[0-9a-f]{40,64} Mon Sep 17 00:00:00 2001"
_SEPARATOR = re.compile(rb"\nFrom (?!%s)%s" % (_COMMIT, _FROM_LINE))
_ANY_SEPARATOR = re.compile(rb"\nFrom " + _FROM_LINE)
# Some exporters write no time. Prose can look like that, so it counts only in a file that starts with such a line.
_DATELESS_LINE = rb"From \S{2,200}+ *+\r?\n(?=[!-9;-~]{1,100}[ \t]?:)"
_DATELESS = re.compile(_DATELESS_LINE)
_DATELESS_SEPARATOR = re.compile(rb"\n(?:%s|From (?!%s)%s)" % (_DATELESS_LINE, _COMMIT, _FROM_LINE))
_PATCHES = re.compile(rb"From " + _COMMIT)
_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?[\r\n]{0,8}(?=From )")
_ESCAPED = re.compile(rb"\n>(>*From )")


def may_hold_several(start: bytes) -> bool:
    """Given the first READ_LIMIT bytes of a file."""
    opening = _OPENING.match(start)
    return bool(
        opening and (len(start) == READ_LIMIT or _separators(start, opening.end()).search(start, opening.end()))
    )


def is_unsplittable(start: bytes) -> bool:
    """Whether an editor saved an mbox as UTF-16 or with CR line ends, so that it would read as one message."""
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        start = start.decode("utf-16", "replace").encode()
    elif b"\n" in start:
        return False
    return may_hold_several(with_lf(start)[: READ_LIMIT - 1])


def _separators(data: bytes, first: int) -> re.Pattern[bytes]:
    """The kind of separator that a file has, given where its first From line starts."""
    if _PATCHES.match(data, first):
        return _ANY_SEPARATOR
    return _DATELESS_SEPARATOR if _DATELESS.match(data, first) else _SEPARATOR


def split(start: bytes, blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Each message as it is stored, From line and all, cut at READ_LIMIT."""
    data = start[start.index(b"From ") :]
    separators = _separators(data, 0)
    blocks = iter(blocks)
    message, length, several = b"", 0, False
    while True:
        position = 0
        for separator in separators.finditer(data):
            yield (message + data[position : separator.start() + 1])[:READ_LIMIT]
            message, length, several, position = b"", 0, True, separator.start() + 1
        block = next(blocks, b"")
        if not block or length > LONGEST_MESSAGE:
            yield (message + data[position:])[:READ_LIMIT]
            if block and several:
                raise OSError(f"one message is over {LONGEST_MESSAGE >> 20} MB, so what follows it was not read")
            return
        held_back = max(position, len(data) - _LONGEST_SEPARATOR)  # it may hold half a separator
        message += data[position:held_back][: READ_LIMIT - len(message)]
        length += held_back - position
        data = data[held_back:] + block


def restore(stored: bytes) -> bytes:
    """Takes away what the mbox added to the body: the closing blank line, and the > before From."""
    if stored.endswith(b"\n\r\n"):
        stored = stored[:-2]
    elif stored.endswith(b"\n\n"):
        stored = stored[:-1]
    return _ESCAPED.sub(rb"\n\1", stored)
