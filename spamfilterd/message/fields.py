"""Splits a header block into fields and decodes their values. Never fails: what is not a field is skipped.

Undecoded values are Latin-1 strings, one character a byte.
"""

import binascii
import re

from spamfilterd.message import charsets
from spamfilterd.message.limits import HEADER_COUNT_LIMIT, HEADER_LENGTH_LIMIT
from spamfilterd.message.transfer import from_base64

_BLANK_LINE = re.compile(rb"\n\n")
_LONE_CR = re.compile(rb"\r[^\n]")
_FIELD_START = re.compile(r"\n([!-9;-~]{1,100}+)[ \t]*+:")  # RFC 5322 2.2, 4.5
_FIELD_END = re.compile(r"\n[^ \t]")
_TELLING_NAMES = frozenset(("from", "subject", "received", "content-type"))
_ENCODED_WORD = re.compile(rb"=\?([^?\s*]{0,40}+)[^?\s]{0,20}+\?([bBqQ])\?([^?]*+)(?:\?=|\Z)")  # RFC 2047, 2231 5
_UNPRINTABLE = re.compile("[\0-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\ud800-\udfff]")


def with_lf(data: bytes) -> bytes:
    if b"\r" not in data:
        return data
    if not _LONE_CR.search(data):  # then one byte can be looked for, which is far quicker than two
        return data.replace(b"\r", b"")
    return data.replace(b"\r\n" if b"\n" in data else b"\r", b"\n")


def split_fields(entity: bytes) -> tuple[list[str], list[str], int]:
    """The lower-case names, their undecoded values, and where the body starts. Takes LF line ends."""
    if entity.startswith(b"\n"):
        return [], [], 1
    blank = _BLANK_LINE.search(entity)
    end = blank.start() if blank else len(entity)
    before, *pieces = _FIELD_START.split("\n" + entity[:end].decode("latin-1"), HEADER_COUNT_LIMIT)
    names = " ".join(pieces[::2]).lower().split()
    if before and not before.startswith("\nFrom ") and _TELLING_NAMES.isdisjoint(names):
        return [], [], 0
    if not names:
        return [], [], entity.find(b"\n") + 1 or end
    values = pieces[1::2]
    if stray := _FIELD_END.search(values[-1]):
        last, values[-1] = values[-1], values[-1][: stray.start()]
        if len(names) < HEADER_COUNT_LIMIT:  # the blank line is missing, so the body starts here
            return names, values, end - len(last) + stray.start() + 1
    return names, values, end + 2


def decode_value(value: str, charset: str = "") -> str:
    """One line with single spaces. Raw 8-bit text is UTF-8 (RFC 6532) or else in `charset`."""
    line = " ".join(value[:HEADER_LENGTH_LIMIT].split())
    if value.isascii() and "=?" not in line and line.isprintable():
        return line
    return " ".join(decode_spaced(value, charset).split())


def decode_spaced(value: str, charset: str = "") -> str:
    """As decode_value, with the white space as it was sent."""
    value = value[:HEADER_LENGTH_LIMIT].replace("\n", "").replace("\t", " ")
    if value.isascii() and "=?" not in value and value.isprintable():
        return value
    first, *pieces = _ENCODED_WORD.split(value.encode("latin-1"))
    texts = [_decode_raw(first, charset)]
    pending = b""
    for at in range(0, len(pieces), 4):
        label, encoding, word, between = pieces[at : at + 4]
        pending += from_base64(word) if encoding in b"bB" else binascii.a2b_qp(word, header=True)
        # Space between encoded words does not count (RFC 2047 6.2), and mailers split characters across them.
        if at + 4 < len(pieces) and not between.strip():
            if pieces[at + 4].lower() == label.lower() and not label.lower().startswith((b"utf-16", b"utf-7")):
                continue
            between = b""
        texts += charsets.decode(pending, label.decode("latin-1")), _decode_raw(between, charset)
        pending = b""
    return _UNPRINTABLE.sub("", "".join(texts))


def _decode_raw(data: bytes, charset: str) -> str:
    if b"\x1b$" in data:
        return charsets.decode(data, "iso-2022-jp")
    try:
        return data.decode()
    except UnicodeDecodeError:
        return charsets.decode(data, "" if charset.lower().startswith("utf") else charset)
