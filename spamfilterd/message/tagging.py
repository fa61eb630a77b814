"""Writes our verdict headers into a message and leaves every other byte alone. Never fails."""

import re
from collections.abc import Sequence

_BLANK = re.compile(rb"(?:\A|\n)\r?\n")
_FORGED = re.compile(rb"(?im)^x-spam-(?:flag|status|level|checker-version|score)[ \t]*:.*\n?(?:[ \t].*\n?)*+")


def header_block(raw: bytes) -> bytes:
    blank = _BLANK.search(raw)
    return raw[: blank.end()] if blank else raw


def tag(raw: bytes, lines: Sequence[str]) -> bytes:
    start = raw.find(b"\n") + 1 if raw.startswith(b"From ") else 0
    end = len(header_block(raw))
    newline = b"\r\n" if raw[: raw.find(b"\n", start) + 1].endswith(b"\r\n") else b"\n"
    ours = b"".join(line.encode() + newline for line in lines)
    return raw[:start] + ours + _FORGED.sub(b"", raw[start:end]) + raw[end:]
