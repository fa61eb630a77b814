"""Writes our verdict headers into a message of any size, and leaves every other byte alone. Never fails."""

import re
from collections.abc import Sequence

from spamfilterd.message.display import printable

_BLANK_LINE = re.compile(rb"\n\r?\n")
_BARE_LF = re.compile(rb"\n(?<!\r\n)")
_FIELD_END = re.compile(rb"\n(?![ \t])")
_VERDICT_NAME = rb"(?i:x-spam-(?:flag|status|level|checker-version|score))"
_VERDICT_FIELD = re.compile(rb"\n" + _VERDICT_NAME + rb"(?:[ \t\r]*+|[ \t\r]*+\n[ \t]\s*+):")


def header_block(raw: bytes) -> bytes:
    """Up to and with the first blank line."""
    return raw[: _first_blank_line_end(raw, 0)]


def tag(raw: bytes, lines: Sequence[str]) -> bytes:
    """Puts `lines` at the top of the header block, and takes out the verdict fields that came with the message."""
    start = 0
    if raw.startswith(b"From ") and not raw[4:80].lstrip(b" \t").startswith(b":"):
        start = raw.find(b"\n") + 1 or len(raw)
    first_line_end = raw.find(b"\n", start) + 1 or start
    newline = b"\r\n" if raw.endswith(b"\r\n", 0, first_line_end) else b"\n"
    end = _header_end(raw, start)
    if raw.startswith((b" ", b"\t"), start):  # above such a line, our last field would take it for its own
        start = _field_end(raw, start)

    pieces = [raw[:start]]
    if start and not raw.endswith(b"\n", 0, start):
        pieces.append(newline)
    pieces += [printable(line).encode() + newline for line in lines]
    # One byte is put in front, so a match starts at the offset that its field has in `raw`.
    offset = start
    for forged in _VERDICT_FIELD.finditer(b"\n" + raw[offset:end]):
        pieces.append(raw[start : offset + forged.start()])
        start = _field_end(raw, offset + forged.start())
    return b"".join([*pieces, memoryview(raw)[start:]])


def _field_end(raw: bytes, start: int) -> int:
    found = _FIELD_END.search(raw, start)
    return found.end() if found else len(raw)


def _first_blank_line_end(raw: bytes, start: int) -> int:
    if raw.startswith((b"\n", b"\r\n"), start):
        return raw.index(b"\n", start) + 1
    blank = _BLANK_LINE.search(raw, start)
    return blank.end() if blank else len(raw)


def _header_end(raw: bytes, start: int) -> int:
    """procmail ends the header only at LF LF. A line of CRLF ends it too, but only in a message that is all CRLF."""
    end = _first_blank_line_end(raw, start)
    if not raw.endswith(b"\r\n", 0, end):
        return end
    bare = _BARE_LF.search(raw, start)
    if not bare or (bare.start() >= end and not raw[bare.start() :].strip(b"\n")):  # procmail appends a LF
        return end
    found = raw.find(b"\n\n", end - 1)
    return found + 2 if found >= 0 else len(raw)
