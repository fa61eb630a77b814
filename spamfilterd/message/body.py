"""Chooses the parts that a mail program would show, and reads them. Never fails: other parts give no text."""

import re
from typing import NamedTuple

from spamfilterd.message.cleaning import clean_ending, has_text, undisguise
from spamfilterd.message.fields import decode_value
from spamfilterd.message.invites import invite_texts
from spamfilterd.message.limits import TEXT_LIMIT
from spamfilterd.message.mime import FORWARDED, Part
lazy from spamfilterd.message.markup.page import read_page

ENDING_LENGTH = 600
TAG_LIMIT = 12_000  # HTML tags parsed in all the parts of one message

_NOT_PROSE = frozenset(("text/vcard", "text/x-vcard", "text/rtf", "text/rfc822-headers", "text/css"))
_PREFERENCES = {"text/html": 2, "text/plain": 1}
_PAGE_TYPES = ("text/html", "application/xhtml+xml", "image/svg+xml")
_PAGE_EXTENSIONS = (".htm", ".html", ".shtm", ".shtml", ".xht", ".xhtml", ".svg")
_INVITE_TYPES = ("text/calendar", "application/ics", "text/x-vcalendar")
_INVITE_EXTENSIONS = (".ics", ".ical", ".vcs")
_HTML_TAG = re.compile(r"<(?:br|/a|/b|/p|/div|/span|/html)\s*+/?>", re.IGNORECASE)


class Body(NamedTuple):
    text: str  # cleaned
    ending: str  # of a text that is longer than the limit
    links: list[str]  # targets of links, images and forms, in page order
    anchors: list[tuple[str, str]]  # the target and the visible text of each link
    marks: list[str]  # hidden-text, image-only, disguised-text, attached-page, invite, overloaded-html


def read_body(parts: list[Part], limit: int = TEXT_LIMIT, ending_limit: int = ENDING_LENGTH) -> Body:
    """Takes all the parts of a message, itself first, and how many characters to keep of the text's start and end."""
    reader = _BodyReader()
    has_body = reader.read_shown(parts[0])
    for part in parts:
        if not part.children:
            reader.read_attached(part, has_body)
    whole = "\n".join(reader.texts)
    text, was_disguised = undisguise(whole, limit + 2)  # one of the two may be a space, which is stripped
    if was_disguised:
        reader.marks.append("disguised-text")
    ending = clean_ending(whole, ending_limit) if len(text) > limit else ""
    return Body(text[:limit].rstrip(), ending, reader.links, reader.anchors, reader.marks)


class _BodyReader:
    """Each `read` method adds what it reads to the lists. Those that return a bool tell whether anything shows."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.links: list[str] = []
        self.anchors: list[tuple[str, str]] = []
        self.marks: list[str] = []
        self._tags_left = TAG_LIMIT

    def read_shown(self, part: Part) -> bool:
        if not part.children:
            return not part.is_attachment() and self._read_prose(part)
        if part.media_type == "multipart/alternative":
            # The last is the best (RFC 2046 5.1.4), but mail programs show HTML wherever it stands.
            return any(map(self.read_shown, sorted(part.children, key=_preference)[::-1]))
        if part.media_type in FORWARDED:
            fields = part.children[0].fields
            lines = [f"{name.title()}: {decode_value(fields[name])}" for name in ("from", "subject") if name in fields]
            return self._add("\n".join(lines)) | self.read_shown(part.children[0])
        # HTML goes first, so that a long harmless plain part cannot crowd it out.
        ordered = sorted(part.children, key=lambda child: child.media_type != "text/html")
        return any([self.read_shown(child) for child in ordered])  # noqa: C419 - each must be read

    def read_attached(self, part: Part, has_body: bool) -> None:
        """Invitations and pages are a click away and often hold the pitch. Other files count only without a body."""
        if part.media_type in _PREFERENCES and not part.is_attachment():
            return
        extension = part.extension()
        if part.media_type in _INVITE_TYPES or extension in _INVITE_EXTENSIONS:
            self._read_invite(part)
        elif part.media_type in _PAGE_TYPES or extension in _PAGE_EXTENSIONS:
            self.marks.append("attached-page")
            self._read_page(part.text())
        elif part.is_attachment() and not has_body:
            self._read_prose(part)

    def _read_prose(self, part: Part) -> bool:
        if part.media_type == "text/html":
            return self._read_page(part.text())
        is_prose = part.media_type.startswith("text/") and part.media_type not in _NOT_PROSE
        return is_prose and part.media_type not in _INVITE_TYPES and self._add(part.text())

    def _read_invite(self, part: Part) -> None:
        self.marks.append("invite")
        texts = invite_texts(part.text())
        plain = "\n".join([text for text in texts if not _HTML_TAG.search(text)])
        if plain not in self.texts:  # an invitation often comes both inline and attached
            self._add(plain)
            if pages := "<br>".join(filter(_HTML_TAG.search, texts)):
                self._read_page(pages)

    def _read_page(self, source: str) -> bool:
        page = read_page(source, self._tags_left)
        self._tags_left -= page.tags
        self.links += page.links
        self.anchors += page.anchors
        self.marks += page.marks
        return self._add(page.text) or "image-only" in page.marks

    def _add(self, text: str) -> bool:
        if shows := has_text(text):
            self.texts.append(text)
        return shows


def _preference(part: Part) -> int:
    return max(map(_preference, part.children), default=_PREFERENCES.get(part.media_type, 0))
