"""Splits an mbox (RFC 4155) into messages, in bounded memory. It takes any bytes and fails only if reading does."""

import re
from collections.abc import Iterable, Iterator

from spamfilterd.message.limits import READ_LIMIT

# Bodies are not always escaped, so "From " alone is no proof. A separator has a time and a year, or is Thunderbird's
# bare "From " or "From - ", and a header follows it.
_FROM_LINE = rb"From (?:[^\n]{0,300}? \d\d?:\d\d[^\n]{0,60}|-? ?\r?)\n"
_SEPARATOR = re.compile(rb"\n" + _FROM_LINE + rb"(?=>?From |[!-9;-~]{1,100}[ \t]?:)")
_LONGEST_SEPARATOR = 512
_ESCAPED = re.compile(rb"\n>(>*From )")


def has_separator(data: bytes) -> bool:
    first = data.find(b"\nFrom ")
    return first >= 0 and _SEPARATOR.search(data, first) is not None


def split(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Each message as it is stored, From line and all, cut at READ_LIMIT."""
    message = rest = b""
    for block in blocks:
        data = rest + block
        start = 0
        for separator in _SEPARATOR.finditer(data):
            yield (message + data[start : separator.start() + 1])[:READ_LIMIT]
            message, start = b"", separator.start() + 1
        # The end of a block may hold half a separator.
        held_back = max(start, len(data) - _LONGEST_SEPARATOR)
        message = (message + data[start:held_back])[:READ_LIMIT]
        rest = data[held_back:]
    yield (message + rest)[:READ_LIMIT]


def restore(stored: bytes) -> bytes:
    """Takes away what the mbox added to the body: the closing blank line, and the > before From."""
    if stored.endswith(b"\n\r\n"):
        stored = stored[:-2]
    elif stored.endswith(b"\n\n"):
        stored = stored[:-1]
    return _ESCAPED.sub(rb"\n\1", stored)
