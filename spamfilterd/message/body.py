"""Chooses the parts that a mail program would show, and reads them. Never fails: other parts give no text."""

import re
from typing import NamedTuple

from spamfilterd.message.cleaning import clean
from spamfilterd.message.fields import decode_value
from spamfilterd.message.limits import TEXT_LIMIT
from spamfilterd.message.mime import FORWARDED, Part

_NOT_PROSE = frozenset(("text/calendar", "text/vcard", "text/x-vcard", "text/rtf", "text/rfc822-headers", "text/css"))
_PREFERENCES = {"text/html": 2, "text/plain": 1}
_EVENT_TEXT = re.compile(r"^(?:SUMMARY|DESCRIPTION|LOCATION)(?:;[^:\n]*+)?:(.*)", re.MULTILINE)  # RFC 5545 3.8.1


class Body(NamedTuple):
    texts: list[str]  # cleaned, none empty
    links: list[str]
    marks: list[str]


def read_body(parts: list[Part]) -> Body:
    """Takes all the parts of a message, itself first."""
    body = Body([], [], [])
    if not _read(parts[0], body):
        for part in parts:
            if part.media_type == "text/calendar":
                unfolded = part.text().replace("\r", "").replace("\n ", "").replace("\n\t", "")
                _add("\n".join(_EVENT_TEXT.findall(unfolded)).replace("\\n", "\n").replace("\\", ""), body)
            elif part.is_attachment() and not part.children:
                _read_leaf(part, body)
    return body


def _read(part: Part, body: Body) -> bool:
    """Adds what the part shows to `body`, and tells whether it shows anything."""
    if not part.children:
        return not part.is_attachment() and _read_leaf(part, body)
    if part.media_type == "multipart/alternative":
        # The last is the best (RFC 2046 5.1.4), but mail programs show HTML wherever it stands.
        return any(_read(child, body) for child in sorted(part.children, key=_preference)[::-1])
    if part.media_type in FORWARDED:
        fields = part.children[0].fields
        lines = [f"{name.title()}: {decode_value(fields[name])}" for name in ("from", "subject") if name in fields]
        return _add("\n".join(lines), body) | _read(part.children[0], body)
    # HTML goes first, so that a long harmless plain part cannot crowd it out.
    shown = [_read(child, body) for child in sorted(part.children, key=lambda child: child.media_type != "text/html")]
    return any(shown)


def _preference(part: Part) -> int:
    return max(map(_preference, part.children), default=_PREFERENCES.get(part.media_type, 0))


def _read_leaf(part: Part, body: Body) -> bool:
    if not part.media_type.startswith("text/") or part.media_type in _NOT_PROSE:
        return False
    if sum(map(len, body.texts)) >= TEXT_LIMIT:
        return True
    if part.media_type != "text/html":
        return _add(part.text(), body)
    from spamfilterd.message.markup import read_page

    page = read_page(part.text())
    body.links.extend(page.links)
    body.marks.extend(page.marks)
    return _add(page.text, body) or "image-only" in page.marks


def _add(text: str, body: Body) -> bool:
    if text := clean(text, TEXT_LIMIT):
        body.texts.append(text)
    return bool(text)
