"""Header fields for rules and sync, read on first use. Never fails: a missing or broken field reads as empty."""

import hashlib
import re
from functools import cached_property
lazy from email.utils import mktime_tz, parsedate_tz

from spamfilterd.message import charsets
from spamfilterd.message.fields import decode_value, split_fields, with_lf
from spamfilterd.message.limits import HEADER_LENGTH_LIMIT, READ_LIMIT
from spamfilterd.message.mime import charset_of

_CRLF_BLANK_LINE = re.compile(rb"\n\r?\n")
_MESSAGE_ID = re.compile(r"<[^<>\s]++>")
_ENCODED_WORD = re.compile(r"=\?[^?\s]*+\?[bBqQ]\?[^?]*+\?=")
_ADDRESS_TOKEN = re.compile(r'\\.|["()<>,;:]|\s++|[^\\"()<>,;:\s]++', re.DOTALL)
_ADDR_SPEC = re.compile(r'(?:"[^"]*+"|[^"@]++)@[^"@]++')


class Headers:
    def __init__(self, raw: bytes) -> None:
        self._raw = raw

    @cached_property
    def fields(self) -> list[tuple[str, str]]:
        """Each name in lower case with its undecoded value, in order."""
        blank = _CRLF_BLANK_LINE.search(self._raw, 0, READ_LIMIT)
        names, values, _ = split_fields(with_lf(self._raw[: blank.end() if blank else READ_LIMIT]))
        return list(zip(names, values, strict=True))

    @cached_property
    def _fields(self) -> dict[str, list[str]]:
        fields: dict[str, list[str]] = {}
        for name, value in self.fields:
            fields.setdefault(name, []).append(value)
        return fields

    def _undecoded(self, name: str) -> list[str]:
        return self._fields.get(name.lower(), [])

    def _decode(self, value: str) -> str:
        return decode_value(value, "" if value.isascii() else charset_of("".join(self._undecoded("content-type")[:1])))

    def all(self, name: str) -> list[str]:
        """Every field of that name, unfolded and decoded, in order."""
        return [self._decode(value) for value in self._undecoded(name)]

    def first(self, name: str) -> str:
        values = self._undecoded(name)
        return self._decode(values[0]) if values else ""

    def addresses(self, name: str) -> list[str]:
        """The addresses in every field of that name. Encoded words stay encoded, so none can pose as an address."""
        values = (value[:HEADER_LENGTH_LIMIT].encode("latin-1") for value in self._undecoded(name))
        return [address for value in values for address in addresses(charsets.decode(value))]

    def cited_ids(self) -> list[str]:
        """The Message-IDs that it claims to answer."""
        return message_ids(f"{self.first('in-reply-to')} {self.first('references')}")

    def received_at(self) -> float | None:
        """The date of the top Received field, in seconds since the epoch."""
        try:
            date = parsedate_tz(self.first("received").rpartition(";")[2])
            return float(mktime_tz(date)) if date else None
        except ValueError, OverflowError, IndexError:
            return None

    def route(self) -> int:
        """A signed 63-bit hash of the top Received field, or 0. It tells two deliveries of one message apart."""
        values = self._undecoded("received")
        if not values:
            return 0
        digest = hashlib.sha256(b"".join(values[0].encode("latin-1").split())).digest()
        return int.from_bytes(digest[:8], signed=True) >> 1


def addresses(text: str) -> list[str]:
    """The lower-case addr-specs of an address list (RFC 5322 3.4), never one from a display name or a comment.

    email.utils.getaddresses will not do: it recurses on comments, and its answers differ between Python releases.
    """
    found: list[str] = []
    words = [""]  # of the current mailbox, or of its angle brackets once they open
    bracketed = closed = False
    for token in [*_without_comments(_ENCODED_WORD.sub('""', text)), ">", ","]:
        inside = bracketed and not closed
        if token == "<":
            words, bracketed, closed = [""], True, False
        elif token == ">":
            closed = bracketed
        elif token in ",;" and not inside:
            found += [word.lower() for word in words if _ADDR_SPEC.fullmatch(word)][-1:]
            words, bracketed, closed = [""], False, False
        elif closed:
            continue
        elif token == ":":  # what came before names a group or a source route
            words = [""]
        elif not token.isspace():
            words[-1] += token
        elif not inside:
            words.append("")
    return found


def _without_comments(text: str) -> list[str]:
    """Tokens, with each quoted string as one. An unclosed quote or comment takes the rest with it."""
    tokens = []
    quoted = ""
    depth = 0
    for token in _ADDRESS_TOKEN.findall(text):
        if quoted:
            quoted += token
            if token == '"':
                tokens.append(quoted)
                quoted = ""
        elif token == "(":
            depth += 1
        elif depth:
            depth -= token == ")"
        elif token == '"':
            quoted = token
        else:
            tokens.append(token)
    return tokens


def message_ids(text: str) -> list[str]:
    """The ids in a Message-ID, In-Reply-To or References value, with their angle brackets."""
    return _MESSAGE_ID.findall(text)
