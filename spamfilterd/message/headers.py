"""Finds and decodes header fields. Never fails: a missing or broken field reads as empty."""

import binascii
import hashlib
import re

from spamfilterd.message import charsets
from spamfilterd.message.limits import HEADER_COUNT_LIMIT, HEADER_LENGTH_LIMIT, READ_LIMIT
from spamfilterd.message.transfer import from_base64

_BLANK = re.compile(rb"\n\r?\n")
_NAME = re.compile(rb"\n([!-9;-~]++)[ \t]*+:")
_WORD = re.compile(rb"=\?([^?\s]*+)\?([bBqQ])\?([^?]*+)\?=(?:\s++(?==\?))?")


def split(raw: bytes) -> tuple[list[bytes], list[bytes], bytes]:
    data = b"\n" + raw[:READ_LIMIT]
    blank = _BLANK.search(data)
    head, body = (data[: blank.start()], data[blank.end() :]) if blank else (data, b"")
    pieces = _NAME.split(head, HEADER_COUNT_LIMIT)
    return [name.lower() for name in pieces[1::2]], pieces[2::2], body


def decoded(value: bytes) -> str:
    pieces = _WORD.split(b" ".join(value[:HEADER_LENGTH_LIMIT].split()))
    text = charsets.decode(pieces[0])
    for label, kind, data, rest in zip(pieces[1::4], pieces[2::4], pieces[3::4], pieces[4::4], strict=True):
        data = from_base64(data) if kind in b"bB" else binascii.a2b_qp(data, header=True)
        text += charsets.decode(data, label.decode("latin-1")) + charsets.decode(rest)
    return text.replace("\0", "")


class Headers:
    def __init__(self, raw: bytes) -> None:
        self._names, self._values, _ = split(raw)

    def _raw(self, name: str) -> list[bytes]:
        return [v for n, v in zip(self._names, self._values, strict=True) if n == name.lower().encode()]

    def all(self, name: str) -> list[str]:
        return [decoded(value) for value in self._raw(name)]

    def first(self, name: str) -> str:
        return next(map(decoded, self._raw(name)), "")

    def addresses(self, name: str) -> list[str]:
        return [address for value in self._raw(name) for address in addresses(charsets.decode(value))]

    def received_at(self) -> float | None:
        from email.utils import parsedate_to_datetime

        try:
            return parsedate_to_datetime(self.first("received").rpartition(";")[2]).timestamp()
        except (ValueError, OverflowError):
            return None

    def route(self) -> int:
        for value in self._raw("received"):
            return int.from_bytes(hashlib.sha256(b"".join(value.split())).digest()[:8], signed=True) >> 1
        return 0


def addresses(text: str) -> list[str]:
    from email.utils import getaddresses

    return [address.lower() for _, address in getaddresses([text[:900]]) if "@" in address]


def message_ids(text: str) -> list[str]:
    return re.findall(r"<[^<>\s]++>", text)
