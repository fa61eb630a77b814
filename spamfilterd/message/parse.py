"""Raw mail to the Message that a reader sees. Never fails: what cannot be read is left out."""

import binascii
import html
import re

from spamfilterd.message import charsets
from spamfilterd.message.headers import decoded, split
from spamfilterd.message.limits import FIELD_LIMIT, LINK_LIMIT, LINKS_LIMIT, NESTING_LIMIT, SHAPE_LIMIT, TEXT_LIMIT
from spamfilterd.message.record import Message
from spamfilterd.message.transfer import from_base64

_URL = re.compile(r"https?://[^\s<>\"']+")
_IGNORED = (b"x-spam", b"x-bogosity", b"x-rspamd", b"received", b"return-path", b"delivered-to", b"status", b"content-")


def _clean(text: str) -> str:
    lines = text[: 4 * TEXT_LIMIT].encode(errors="replace").decode().replace("\0", "").splitlines()
    return "\n".join(filter(None, [" ".join(line.split()) for line in lines]))[:TEXT_LIMIT]


def _links(text: str) -> str:
    return "\n".join(dict.fromkeys(url[:LINK_LIMIT] for url in _URL.findall(text)))[:LINKS_LIMIT]


def _read(fields: dict[bytes, bytes], body: bytes, shape: list[str], depth: int) -> str:
    declared = fields.get(b"content-type", b"text/plain").decode("latin-1")
    kind = declared.partition(";")[0].strip().lower()
    shape.append(kind)
    boundary = re.search(r'(?i)boundary="?([^";\r\n]+)', declared)
    if kind.startswith("multipart/") and boundary and depth < NESTING_LIMIT:
        texts = []
        for part in body.split(b"--" + boundary[1].encode("latin-1"))[1:20]:
            if not part.startswith(b"--"):
                names, values, inner = split(part.partition(b"\n")[2])
                texts.append(_read(dict(zip(names, values, strict=True)), inner, shape, depth + 1))
        return "\n".join(texts[-1:] if kind == "multipart/alternative" else texts)
    if not kind.startswith(("text/", "multipart/")):
        return ""
    encoding = fields.get(b"content-transfer-encoding", b"").lower()
    body = from_base64(body) if b"base64" in encoding else binascii.a2b_qp(body) if b"quoted" in encoding else body
    label = re.search(r'(?i)charset="?([\w-]+)', declared)
    text = charsets.decode(body, label[1] if label else "")
    if kind == "text/html":
        return html.unescape(re.sub(r"(?is)<style.*?</style>|<[^<>]*>", " ", text)) + "\n" + _links(text)
    return text


def parse(raw: bytes) -> Message:
    names, values, body = split(raw)
    fields = dict(zip(reversed(names), reversed(values), strict=True))
    shape: list[str] = []
    text = _clean(_read(fields, body, shape, 0))

    def field(name: bytes) -> str:
        return decoded(fields.get(name, b""))[:FIELD_LIMIT]

    signatures = b";".join(v for n, v in zip(names, values, strict=True) if n == b"dkim-signature")
    return Message(
        subject=field(b"subject"),
        text=text,
        links=_links(text),
        sender=field(b"from"),
        reply_to=field(b"reply-to"),
        return_path=field(b"return-path"),
        agent=field(b"sender"),
        list_id=field(b"list-id"),
        recipients=f"{field(b'to')} {field(b'cc')}".strip(),
        message_id=field(b"message-id"),
        mailer=field(b"x-mailer") or field(b"user-agent"),
        signers=b" ".join(re.findall(rb";\s*d=([\w.-]+)", signatures)).decode().lower()[:FIELD_LIMIT],
        header_names=b" ".join(name for name in names if not name.startswith(_IGNORED)).decode()[:SHAPE_LIMIT],
        structure=" ".join(shape)[:SHAPE_LIMIT],
    )


def from_text(text: str) -> Message:
    text = _clean(text)
    return Message(text=text, links=_links(text))


def own_words(message: Message) -> Message:
    lines = [line for line in message.text.split("\n") if not line.startswith(">")]
    return Message(subject=message.subject, text="\n".join(lines))
