"""IMAP's bytes: a reader that can tell whether a line is waiting, UID sets, and FETCH and STATUS replies.

The reader raises OSError. The FETCH parser skips what it cannot understand, so one bad reply spoils no other.
"""

import dataclasses
import email.utils
import functools
import itertools
import re
import socket
import ssl
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from imapclient.response_parser import parse_response

from spamfilterd.mailboxes.interface import Flags
from spamfilterd.mailboxes.keywords import with_not_junk
from spamfilterd.message.limits import READ_LIMIT

_LONGEST_LINE = 8 * 1024 * 1024
_LONGEST_SET = 800  # characters; Yahoo takes commands of 1,000
_CHUNK = 64 * 1024

_FLAG_BITS = {f"\\{flag.name}".lower(): flag.value for flag in Flags}
_FLAGS = re.compile(rb"[( ]FLAGS \(([^)]*)\)")
_UID = re.compile(rb"[( ]UID (\d{1,10})\b")
_DATE = re.compile(rb'INTERNALDATE "([^"]*)"')
_BODY = re.compile(rb"BODY\[\](<0>)? ~?\{\d+\}$", re.IGNORECASE)
_COPYUID = re.compile(rb"(\d+) ([\d,:]+) ([\d,:]+)")

Reply = bytes | tuple[bytes, bytes]  # as imaplib has it: a line, or the text before a literal and that literal


class Reader:
    """Stands in for imaplib's buffered file, where a notice can lie unseen while IDLE watches the socket."""

    def __init__(self, connection: socket.socket, count: Callable[[int], None]) -> None:
        """`count` is told the size of all that is received."""
        self._socket, self._count = connection, count
        self._buffer = bytearray()

    def readline(self) -> bytes:
        searched = 0
        while (end := self._buffer.find(b"\n", searched)) < 0:
            searched = len(self._buffer)
            self._receive()
        return self._take(end + 1)

    def read(self, size: int) -> bytes:
        """A literal, cut at READ_LIMIT in case the server ignores the range that it was asked for."""
        kept = b""
        while size:
            while len(self._buffer) < min(size, READ_LIMIT):
                self._receive()
            piece = self._take(min(size, READ_LIMIT))
            kept, size = kept or piece, size - len(piece)
        return kept

    def has_line(self) -> bool:
        """Never blocks."""
        timeout = self._socket.gettimeout()
        self._socket.setblocking(False)
        try:
            while b"\n" not in self._buffer:
                self._receive()
        except BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError:
            return False
        finally:
            self._socket.settimeout(timeout)
        return True

    def _receive(self) -> None:
        if len(self._buffer) > _LONGEST_LINE:
            raise ConnectionError("the server sent an endless line")
        received = self._socket.recv(_CHUNK)
        if not received:
            raise ConnectionError("closed by the server")
        self._count(len(received))
        self._buffer += received

    def _take(self, size: int) -> bytes:
        taken = bytes(self._buffer[:size])
        del self._buffer[:size]
        return taken


class Status(NamedTuple):
    validity: int
    next_uid: int
    messages: int
    unseen: int


STATUS_ITEMS = "(UIDVALIDITY UIDNEXT MESSAGES UNSEEN)"


class State(NamedTuple):
    flags: Flags
    keywords: frozenset[str]  # in lower case


@dataclasses.dataclass(slots=True)
class Attributes:
    state: State | None = None
    arrived: float = 0.0  # a message of unknown age counts as old, and old mail is left alone
    raw: bytes = b""


def uid_sets(uids: Iterable[int], most: int) -> Iterator[tuple[str, list[int]]]:
    """Short sets such as 1:5,9 that name exactly these UIDs, each beside its members."""
    ordered = sorted(set(uids))
    for start in range(0, len(ordered), most):
        text = ""
        members: list[int] = []
        for _, pairs in itertools.groupby(enumerate(ordered[start : start + most]), lambda pair: pair[1] - pair[0]):
            run = [uid for _, uid in pairs]
            if len(text) > _LONGEST_SET:
                yield text[1:], members
                text, members = "", []
            text += f",{run[0]}:{run[-1]}" if len(run) > 1 else f",{run[0]}"
            members += run
        yield text[1:], members


def parse_copyuid(codes: Iterable[bytes | None], asked: list[int]) -> dict[int, str]:
    """The new key of each UID that the server says it copied (RFC 4315 3)."""
    copies: dict[int, str] = {}
    for code in codes:
        if match := _COPYUID.fullmatch(code or b""):
            sources, targets = (list(itertools.islice(_expand(text), len(asked) + 1)) for text in match.group(2, 3))
            if len(sources) == len(targets) and set(sources) <= set(asked):
                copies |= {old: f"{int(match[1])}:{new}" for old, new in zip(sources, targets, strict=True)}
    return copies


def parse_fetch(replies: Iterable[Reply]) -> dict[int, Attributes]:
    """By UID. A notice without one is dropped: its sequence number is easily taken for another message's UID."""
    messages: dict[int, Attributes] = {}
    text = raw = b""
    for reply in replies:
        if isinstance(reply, tuple):
            text += reply[0]
            raw = reply[1] if _BODY.search(reply[0]) else raw
            continue
        text = (text + reply).upper()
        if flags := _FLAGS.search(text):
            text = text[: flags.start() + 1] + text[flags.end() :]  # a keyword may be called UID
        if uid := _UID.search(text):
            message = messages.setdefault(int(uid[1]), Attributes())
            message.raw = raw or message.raw
            if flags:
                message.state = _parse_flags(flags[1])
            if date := _DATE.search(text):
                message.arrived = _seconds(date[1])
        text = raw = b""
    return messages


def parse_statuses(replies: list[Reply]) -> dict[str, Status]:
    """By the server's name for each folder, as Latin-1. One without a UIDNEXT is left out."""
    parts = parse_response(replies) if replies else ()
    statuses = {}
    for name, items in zip(parts[::2], parts[1::2], strict=True):
        said = {item.upper(): int(value) for item, value in zip(items[::2], items[1::2], strict=True)}
        status = Status(*(said.get(item, 0) for item in STATUS_ITEMS[1:-1].encode().split()))
        if status.next_uid:
            statuses[name.decode("latin-1") if isinstance(name, bytes) else str(name)] = status
    return statuses


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


@functools.lru_cache(maxsize=256)
def _parse_flags(text: bytes) -> State:
    words = frozenset(text.decode("latin-1").lower().split())
    flags = Flags(sum(_FLAG_BITS.get(word, 0) for word in words))
    return State(with_not_junk(flags, words), words.difference(_FLAG_BITS))


def _expand(text: bytes) -> Iterator[int]:
    for part in text.split(b","):
        if ends := [int(end) for end in part.split(b":") if end]:
            yield from range(min(ends), max(ends) + 1)


def _seconds(date: bytes) -> float:
    try:
        return email.utils.parsedate_to_datetime(date.decode("ascii")).timestamp()
    except ValueError, OverflowError:
        return 0.0
