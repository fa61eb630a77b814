"""Tells a stored message from the other files that mail programs keep, and takes off its wrapping. Never fails."""

import codecs
import re

from spamfilterd.message.fields import decode_value

# Names and advice for what people take to be mail files.
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an Outlook .msg or other Office file; save the message as .eml",
    b"!BDN": "an Outlook .pst or .ost file; convert it with readpst",
    b"\x78\x9f\x3e\x22": "an Outlook TNEF file (winmail.dat)",
    b"7z\xbc\xaf": "a 7z archive; unpack it first",
    b"Rar!\x1a": "a RAR archive; unpack it first",
    b"%PDF-": "a PDF file; save the message as .eml",
    b"// <!-- <mdb:mork": "a Thunderbird index; name the file without .msf",
}
_NAMES = rb"from|subject|received|message-id|return-path|delivered-to"
_USUAL_OPENING = re.compile(rb"(?:From [^\n]{0,400}+\n)?(?i:%s):" % _NAMES)
_FIRST_FIELD = re.compile(rb"(?:>?From [^\r\n]*+[\r\n]++)*+[!-9;-~]{1,100}+[ \t]*+:")
_TELLING_FIELD = re.compile(rb"[\r\n](%s)[ \t]*+:|[\r\n](to|cc|date|mime-version|content-type)[ \t]*+:" % _NAMES)
_BLANK_LINE = re.compile(rb"\n\r?\n|\r\r")
_EMLX_LENGTH = re.compile(rb"(\d{1,10}+) *+\r?\n")
_PLIST = b"<?xml "
# Thunderbird writes these first. It marks a deleted or moved message, and leaves it until the folder is compacted.
_MOZILLA_STATUS = re.compile(
    rb"From .*+\n(?:X-(?:Account-Key|UIDL|Mozilla-Keys):.*+\n){0,3}"
    rb"X-Mozilla-Status: ([0-9a-fA-F]{4})\s*?\n(?:X-Mozilla-Status2: ([0-9a-fA-F]{8}))?"
)
_EXPUNGED, _DELETED_ON_SERVER = 0x0008, 0x00200000
_FOLDER_DATA = re.compile(rb"From MAILER.DAEMON .*+\n(?:.++\n){0,8}?X-IMAP: \d")  # kept by UW IMAP, Alpine and Dovecot
# Takeout writes these straight after the From line. Further down, the sender could have written them.
_TAKEOUT_LABELS = re.compile(rb"From .*+\n(?:X-GM-THRID:.*+\n)?X-Gmail-Labels:(.*+(?:\n[ \t].*+)*+)")
_LABEL = re.compile(r'\s*+(?:"([^"]*+)"|([^,]++))')


def unwrapped(start: bytes) -> bytes:
    """The start of a file without what Apple Mail puts around a message, or as UTF-8 if Windows saved it as UTF-16."""
    if length := _EMLX_LENGTH.match(start):
        rest, end = start[length.end() :], int(length[1])
        if rest[end:].lstrip().startswith(_PLIST):
            return rest[:end]
        plist = rest.rfind(_PLIST, -4096)  # the length is wrong once line ends have been changed
        return rest[:plist] if plist > 0 and b"<plist" in rest[plist:] else rest
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return start.decode("utf-16", "replace").encode()
    if start[:1] in b"\xef\r\n":
        return start.removeprefix(codecs.BOM_UTF8).lstrip(b"\r\n")
    return start


def is_mail(start: bytes) -> bool:
    """Whether it opens with a block of header fields, some of which only mail has."""
    if _USUAL_OPENING.match(start):
        return True
    blank = _BLANK_LINE.search(start)
    head = start[: blank.start()] if blank else start
    if b"\0" in head[:1000]:
        return False
    found = set(_TELLING_FIELD.findall(b"\n" + head.lower()))
    if _FIRST_FIELD.match(head):
        return len(found) >= 2 or any(only_mail for only_mail, _ in found)
    return len(found) >= 3  # behind a damaged first line


def why_not_mail(start: bytes) -> str:
    if not start.strip():
        return "it is empty"
    kind = next((kind for magic, kind in _OTHER_FORMATS.items() if start.startswith(magic)), None)
    return f"it is {kind}" if kind else "it is not mail: it has no header fields such as From or Subject"


def is_deleted(stored: bytes) -> bool:
    """Takes an entry of an mbox. The folder's own bookkeeping entry counts as deleted."""
    if status := _MOZILLA_STATUS.match(stored):
        return bool(int(status[1], 16) & _EXPUNGED or int(status[2] or b"0", 16) & _DELETED_ON_SERVER)
    return bool(_FOLDER_DATA.match(stored))


def takeout_labels(stored: bytes) -> list[str] | None:
    """Takes an entry of an mbox. None unless Google Takeout wrote it."""
    if not (found := _TAKEOUT_LABELS.match(stored)):
        return None
    return [quoted or bare.strip() for quoted, bare in _LABEL.findall(decode_value(found[1].decode("latin-1")))]
