"""Raw mail to the Message that a reader sees. Never fails: what cannot be read is left out."""

import re

from spamfilterd.message.authentication import Authentication, authenticate
from spamfilterd.message.body import read_body
from spamfilterd.message.cleaning import clean, undisguise
from spamfilterd.message.fields import decode_spaced, decode_value, with_lf
from spamfilterd.message.hosts import registered_domain
from spamfilterd.message.limits import (
    FIELD_LIMIT,
    LINK_LIMIT,
    LINKS_LIMIT,
    READ_LIMIT,
    ROUTE_LIMIT,
    SEARCH_LIMIT,
    SHAPE_LIMIT,
    TEXT_LIMIT,
)
from spamfilterd.message.mime import Part, split_parts
from spamfilterd.message.record import Message
from spamfilterd.message.sender import split_sender
from spamfilterd.message.transit_headers import is_senders_field, without_tags

# Both start with a literal, which the pattern engine finds far faster than a choice of schemes.
_URL = re.compile(r"""://(?i:(?<=(http)://)|(?<=(https)://))([^\s<>"']++)""")
_BARE_URL = re.compile(r"""www\.(?<![\w/.@]www\.)[^\s<>"']++""")
_HOST = re.compile(r"\s*+(?:https?://|(?=www\.))([\w.-]++)")

_KEPT = ("from", "reply-to", "return-path", "sender", "list-id", "to", "cc", "message-id", "x-mailer", "user-agent")

_FIRST_HOPS = 2  # the sender's side. Later hops differ between procmail's copy and the server's.
_LATER_PARTS = 8
_LATER_PART_BYTES = 32 * 1024

_OTHERS_TEXT = re.compile(r"(?i)--$|_{10}|[- ]*+(?:original|(?:begin )?forwarded) message|\*?(?:from|von|de|van|da) ?:")
_FORWARD_SUBJECT = re.compile(r"(?i)\[?(?:fwd?|wg|tr|rv):")


def parse(raw: bytes) -> Message:
    parts: list[Part] = []
    top = split_parts(with_lf(raw[:READ_LIMIT].removeprefix(b"\xef\xbb\xbf")), parts)
    body = read_body(parts)
    if not body.text and len(raw) > READ_LIMIT and _mostly_attachments(parts):
        parts = []
        split_parts(with_lf(_without_bulk(raw)), parts)
        body = read_body(parts)
    text = body.text

    fields = top.fields
    charset = top.charset
    # Quotes come and go with the encoding of a display name.
    sender, reply_to, return_path, agent, list_id, to, cc, message_id, x_mailer, user_agent = [
        decode_value(value, charset).replace('"', "")[:FIELD_LIMIT] if value else "" for value in map(fields.get, _KEPT)
    ]
    subject, disguised = undisguise(without_tags(decode_spaced(fields.get("subject", ""), charset)), FIELD_LIMIT)
    links = _all_links(body.links, text)
    marks = [*body.marks, "misleading-link"] if _misleads(body.anchors) else body.marks
    return Message(
        subject=subject.replace("\n", " "),
        text=text,
        ending=body.ending,
        links=_kept_links(links),
        link_count=len(links),
        sender=sender,
        reply_to=reply_to,
        return_path=return_path,
        agent=agent,
        list_id=list_id,
        recipients=f"{to} {cc}".strip()[:FIELD_LIMIT],
        message_id=message_id,
        mailer=x_mailer or user_agent,
        authentication=_authentication(top, sender),
        disguised=disguised,
        route=_route(top),
        header_names=" ".join(filter(is_senders_field, top.names))[:SHAPE_LIMIT],
        structure=" ".join([*map(_shape, parts), *dict.fromkeys(marks)])[:SHAPE_LIMIT],
    )


def from_text(text: str) -> Message:
    """For typed text and CSV rows."""
    return _from_words("", clean(text[:READ_LIMIT], TEXT_LIMIT))


def own_words(message: Message) -> Message:
    """A sent message without what it quotes or forwards, its signature and its header fields."""
    lines: list[str] = []
    for line in message.text.split("\n"):
        quoted = line.startswith(">")
        if quoted and lines and lines[-1].endswith(":"):  # "On Monday, Ann wrote:"
            lines.pop()
        # In HTML only the first line of a quotation is marked.
        if _OTHERS_TEXT.match(line) or (quoted and "text/html" in message.structure):
            break
        if not quoted:
            lines.append(line)
    return _from_words("" if _FORWARD_SUBJECT.match(message.subject) else message.subject, "\n".join(lines))


def _mostly_attachments(parts: list[Part]) -> bool:
    bulk = (part.body for part in parts[1:] if not part.children and not part.media_type.startswith("text/"))
    return sum(map(len, bulk)) > READ_LIMIT // 2


def _without_bulk(raw: bytes) -> bytes:
    """The start of the message, then the start of each later part: a photo may come before the text."""
    end = raw.rfind(b"\n", 0, READ_LIMIT)
    pieces = [raw[:end]]
    for _ in range(_LATER_PARTS):
        start = raw.find(b"\n--", end, SEARCH_LIMIT)
        if start < 0:
            break
        end = start + _LATER_PART_BYTES
        pieces.append(raw[start:end])
    return b"".join(pieces)


def _all_links(targets: list[str], text: str) -> list[str]:
    links = targets + [f"{http}{https}://{rest}".rstrip(".,;:!?)]") for http, https, rest in _URL.findall(text)]
    if "www." in text:
        links += [link.rstrip(".,;:!?)]") for link in _BARE_URL.findall(text)]
    return list(filter(str.isprintable, dict.fromkeys([link[:LINK_LIMIT] for link in links])))


def _kept_links(links: list[str]) -> str:
    """One link to each host comes first, so that the limit cuts off repeats and not hosts."""
    hosts = {link[: link.find("/", len("https://"))]: link for link in reversed(links)}
    return "\n".join(dict.fromkeys([*reversed(hosts.values()), *links]))[:LINKS_LIMIT]


def _from_words(subject: str, text: str) -> Message:
    return Message(subject=subject, text=text, links=_kept_links(_all_links([], text)))


def _misleads(anchors: list[tuple[str, str]]) -> bool:
    """Whether a link shows the address of one site and goes to another."""
    shown = ((_HOST.match(target), found) for target, text in anchors if "." in text and (found := _HOST.match(text)))
    return any(real and registered_domain(real[1]) != registered_domain(seen[1]) for real, seen in shown)


def _authentication(top: Part, sender: str) -> Authentication:
    if "authentication-results" not in top.fields:
        return Authentication.UNCHECKED
    return authenticate(zip(top.names, top.values, strict=True), split_sender(sender).host)


def _route(top: Part) -> str:
    """Each hop is written above the last, and ends in a date (RFC 5321 4.4)."""
    hops = [value.partition(";")[0] for name, value in zip(top.names, top.values, strict=True) if name == "received"]
    return decode_value(" ".join(hops[-_FIRST_HOPS:]))[-ROUTE_LIMIT:]


def _shape(part: Part) -> str:
    if part.children or (part.media_type.startswith("text/") and "content-disposition" not in part.fields):
        return part.media_type
    return f"{part.media_type} {part.extension()}".rstrip()
