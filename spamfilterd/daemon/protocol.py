"""SpamAssassin's spamd protocol: one request in, one reply out. A bad request raises Refusal."""

import re
import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

from spamfilterd.filtering.decision import REQUIRED_POINTS, Decision
from spamfilterd.filtering.verdict_text import symbols, tagged
from spamfilterd.message.display import printable
from spamfilterd.message.tagging import header_block

MESSAGE_LIMIT = 32 << 20
LINE_LIMIT, HEADER_LIMIT = 1000, 32
EX_DATAERR, EX_NOUSER, EX_SOFTWARE, EX_CANTCREAT, EX_TEMPFAIL, EX_PROTOCOL, EX_NOPERM = 65, 67, 70, 73, 75, 76, 77
PONG = b"SPAMD/1.5 0 PONG\r\n"

_VERBS = "CHECK|SYMBOLS|REPORT|REPORT_IFSPAM|PROCESS|HEADERS|TELL|PING|SKIP"
_REQUEST_LINE = re.compile(rf"({_VERBS}) SPAMC/(\d)\.(\d{{1,3}})")
_HEADER = re.compile(r"([!-9;-~]+):[ \t]*(.*)")


class Refusal(Exception):
    def __init__(self, code: int, reason: str) -> None:
        self.reason = reason
        self.reply = f"SPAMD/1.0 {code} {printable(reason)}\r\n".encode()


class Request(NamedTuple):
    verb: str
    version: tuple[int, int]
    headers: Mapping[str, str]  # names in lower case
    message: bytes


class Stream(Protocol):
    def readline(self, size: int, /) -> bytes: ...
    def read(self, size: int, /) -> bytes: ...


def read_request(stream: Stream, reserve: Callable[[int], None] = lambda size: None) -> Request:
    """Before the message is read, `reserve` is called with the most bytes that it can come to."""
    first = _REQUEST_LINE.fullmatch(_line(stream))
    if not first:
        raise Refusal(EX_PROTOCOL, "Bad header line: expected VERB SPAMC/1.5")
    verb, version = first[1], (int(first[2]), int(first[3]))
    headers: dict[str, str] = {}
    for _ in range(HEADER_LIMIT):
        if not (line := _line(stream)):
            message = b"" if verb in ("PING", "SKIP") else _message(stream, headers, reserve)
            return Request(verb, version, headers, message)
        if not (header := _HEADER.fullmatch(line)):
            raise Refusal(EX_PROTOCOL, "Bad header line: expected Name: value")
        headers[header[1].lower()] = header[2]
    raise Refusal(EX_PROTOCOL, "Bad header line: too many headers")


def _line(stream: Stream) -> str:
    line = stream.readline(LINE_LIMIT)
    if len(line) == LINE_LIMIT:
        raise Refusal(EX_PROTOCOL, "Bad header line: too long")
    return line.strip().decode("latin-1")  # as text, some last bytes of a UTF-8 name would pass for spaces


def _message(stream: Stream, headers: Mapping[str, str], reserve: Callable[[int], None]) -> bytes:
    too_big = Refusal(EX_DATAERR, f"Message is larger than {MESSAGE_LIMIT >> 20} MiB")
    length = headers.get("content-length")
    if length is not None and not re.fullmatch("[0-9]+", length):
        raise Refusal(EX_PROTOCOL, "Bad header line: Content-length is not a number")
    if length is not None and int(length) > MESSAGE_LIMIT:
        raise too_big
    reserve(MESSAGE_LIMIT if length is None or "compress" in headers else int(length))
    message = stream.read(MESSAGE_LIMIT + 1 if length is None else int(length))
    if length is not None and len(message) < int(length):
        raise Refusal(EX_PROTOCOL, "Bad header line: Content-length mismatch")
    if "compress" in headers:
        unpacker = zlib.decompressobj()
        try:
            message = unpacker.decompress(message, MESSAGE_LIMIT + 1)
        except zlib.error:
            raise Refusal(EX_DATAERR, "Message is not zlib data") from None
        if not unpacker.eof and len(message) <= MESSAGE_LIMIT:
            raise Refusal(EX_DATAERR, "Compressed message is cut short")
    if len(message) > MESSAGE_LIMIT:
        raise too_big
    return message


def told(request: Request) -> bool | None:
    """What a TELL says: spam, ham, or None to forget."""
    sets, removes = ("local" in request.headers.get(name, "").lower() for name in ("set", "remove"))
    kind = request.headers.get("message-class", "").lower()
    if sets == removes or (sets and kind not in ("spam", "ham")):
        raise Refusal(EX_PROTOCOL, "Bad header line: TELL needs Set: local with a Message-class, or Remove: local")
    return kind == "spam" if sets else None


def tell_reply(request: Request, changed: bool) -> bytes:
    """Confirms `local` if the label was news, and `remote` whenever it was asked for.

    Nothing is ever reported elsewhere, but `spamc -C` takes a reply without `remote` for a failure to learn.
    """
    confirmed = ("local", "remote") if changed else ("remote",)
    lines = []
    for asked, done in (("set", "DidSet"), ("remove", "DidRemove")):
        if places := [place for place in confirmed if place in request.headers.get(asked, "").lower()]:
            lines.append(f"{done}: {','.join(places)}")
    return _reply(lines)


def verdict_reply(request: Request, decision: Decision, extra: Sequence[str]) -> bytes:
    spam = decision.verdict == "spam"
    words = ("No", "Yes") if request.verb == "REPORT_IFSPAM" else ("False", "True")
    status = [f"Spam: {words[spam]} ; {decision.points:.1f} / {REQUIRED_POINTS:.1f}", *extra]
    if request.verb == "CHECK":
        return _reply(status)
    body = _body(request, decision)
    if request.version >= (1, 3):
        return _reply([f"Content-length: {len(body)}", *status], body)
    # As spamd answers old clients. Exim is one, and reads the reply with a fixed pattern.
    return _reply([f"Content-length: {len(body)}"] if request.verb == "PROCESS" else status, body)


def _body(request: Request, decision: Decision) -> bytes:
    if request.verb == "SYMBOLS":
        return symbols(decision).encode() + (b"\r\n" if request.version < (1, 3) else b"")
    if request.verb == "PROCESS":
        return tagged(request.message, decision)
    if request.verb == "HEADERS":
        return header_block(tagged(request.message, decision))
    if request.verb == "REPORT_IFSPAM" and decision.verdict != "spam":
        return b""
    lines = [
        f"spamfilterd: {decision.verdict} ({decision.points:.1f} points, {REQUIRED_POINTS:.1f} required)",
        f"The model gives a spam probability of {decision.probability:.4f}.",
        *(f"{hit.symbol}: {printable(hit.name)}" for hit in decision.hits),
    ]
    return "".join(f"{line}\n" for line in lines).encode()


def _reply(headers: list[str], body: bytes = b"") -> bytes:
    return "\r\n".join(["SPAMD/1.1 0 EX_OK", *headers, "", ""]).encode() + body
