"""Splits a message into its tree of MIME parts (RFC 2046), decoding none of them.

Never fails: a broken part does not hide its neighbours, and parts past the limits are left out.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from spamfilterd.message import charsets
from spamfilterd.message.fields import decode_value, split_fields, with_lf
from spamfilterd.message.limits import NESTING_LIMIT, PART_LIMIT
from spamfilterd.message.parameters import read_parameters
from spamfilterd.message.smime import signed_content
from spamfilterd.message.transfer import decode_body

FORWARDED = ("message/rfc822", "message/global")
_SMIME = ("application/pkcs7-mime", "application/x-pkcs7-mime")

_MEDIA_TYPE = re.compile(r'[\s"]*+(?:\([^()]*+\)\s*+)?([a-z-]{1,20}+/[a-z0-9.+_*-]{1,80}+)')
_CHARSET_LABEL = re.compile(r"""(?:3D)?["']?([\w.:-]{1,40})""", re.ASCII)
_EXTENSION = re.compile(r"\.[a-z0-9]{1,8}\Z")
_DELIMITER_END = re.compile(rb"(--)|[ \t\r]*+(?:\n|\Z)")
_LIKELY_DELIMITER = re.compile(rb"\n--(\S{1,200}+)[ \t]*+\n(?i:content-)")
_META_CHARSET = re.compile(rb"""<meta\s[^<>]{0,200}?charset\s*+=["'\s]*+(?!utf-?[137])([\w-]{1,40})""", re.IGNORECASE)


@dataclass(slots=True)
class Part:
    media_type: str
    charset: str
    names: list[str]  # of its header fields, in order
    values: list[str]
    fields: dict[str, str]  # the first of each name, undecoded
    body: bytes  # undecoded
    children: list[Part]

    def is_attachment(self) -> bool:
        return self.fields.get("content-disposition", "").lstrip()[:10].lower() == "attachment"

    def extension(self) -> str:
        """Of its file name, in lower case with the dot, or nothing."""
        for field, parameter in (("content-disposition", "filename"), ("content-type", "name")):
            if name := read_parameters(self.fields.get(field, "")).get(parameter):
                extension = _EXTENSION.search(decode_value(name)[-9:].lower())
                return extension[0] if extension else ""
        return ""

    def content(self) -> bytes:
        """The body, without its transfer encoding."""
        return decode_body(self.body, self.fields.get("content-transfer-encoding", ""))

    def text(self) -> str:
        data = self.content()
        charset = self.charset
        if not charset and self.media_type != "text/plain" and (meta := _META_CHARSET.search(data, 0, 2048)):
            charset = meta[1].decode()
        return charsets.decode(data, charset)


def charset_of(content_type: str) -> str:
    return _charset_label(read_parameters(content_type))


def _charset_label(parameters: dict[str, str]) -> str:
    label = _CHARSET_LABEL.match(parameters.get("charset", ""))
    return label[1] if label else ""


def split_parts(entity: bytes, parts: list[Part]) -> Part:
    """The message as a Part. It and all below it are also appended to `parts`, in order. Takes LF line ends.

    A message that SpamAssassin has wrapped in its report gives the original.
    """
    top = _split(entity, parts, 0, "text/plain")
    if "x-spam-flag" in top.fields and (original := _reported_original(top)):
        parts.clear()
        return _split(original, parts, 0, "text/plain")
    return top


def _reported_original(top: Part) -> bytes:
    """A forged report could hide a pitch, so it must open by speaking of spam, and keep the original's sender."""
    if len(top.children) != 2:
        return b""
    report, wrapped = top.children
    if read_parameters(wrapped.fields.get("content-type", "")).get("x-spam-type") != "original":
        return b""
    original = with_lf(wrapped.content())
    names, values, _ = split_fields(original)
    sender = values[names.index("from")] if "from" in names else ""
    is_report = report.media_type == "text/plain" and "spam" in report.text()[:200].lower()
    return original if is_report and sender.split() == top.fields.get("from", "").split() else b""


def _split(entity: bytes, parts: list[Part], depth: int, default_type: str) -> Part:
    names, values, body_start = split_fields(entity)
    fields = dict(zip(names[::-1], values[::-1], strict=True))
    content_type = fields.get("content-type", "")
    declared = _MEDIA_TYPE.match(content_type.lower())
    media_type = declared[1] if declared else default_type
    parameters = read_parameters(content_type)
    part = Part(media_type, _charset_label(parameters), names, values, fields, entity[body_start:], [])
    parts.append(part)
    if media_type.startswith("multipart/"):
        inner = _body_parts(b"\n" + part.body, parameters.get("boundary", ""))
        if not inner:
            part.media_type = "text/plain"
    elif media_type in FORWARDED:
        inner = [with_lf(part.content())]
    elif media_type in _SMIME and (signed := signed_content(part.content())):
        inner = [with_lf(signed)]
    else:
        return part
    default_type = FORWARDED[0] if media_type == "multipart/digest" else "text/plain"  # RFC 2046 5.1.5
    for child in inner if depth < NESTING_LIMIT else ():
        if len(parts) < PART_LIMIT:
            part.children.append(_split(child, parts, depth + 1, default_type))
    return part


def _body_parts(body: bytes, boundary: str) -> list[bytes]:
    """By the declared boundary or, where that never appears, by the first line that looks like one."""
    if boundary and (found := list(_between(body, boundary.rstrip().encode("latin-1")))):
        return found
    likely = _LIKELY_DELIMITER.search(body)
    return list(_between(body, likely[1])) if likely else []


def _between(body: bytes, boundary: bytes) -> Iterator[bytes]:
    delimiter = b"\n--" + boundary
    first = start = position = 0
    for _ in range(2 * PART_LIMIT):
        found = body.find(delimiter, position)
        if found < 0:
            break
        position = found + len(delimiter)
        # An inner boundary may begin with the outer one.
        if end := _DELIMITER_END.match(body, position):
            if start:
                yield body[start:found]
                # What follows the closing delimiter is not shown, but after nothing at all it is the best guess.
                if end[1] and body.find(b"\n\n", first, found) >= 0:
                    return
            else:
                first = position
            start = end.end()
    if start:  # the closing delimiter is missing or was cut off
        yield body[start:]
