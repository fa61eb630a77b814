"""Names a message by its content, the same in every folder and after every delivery step. Never fails.

Identities are stored for ever. Any change to this file makes the filter forget which mail its user rescued.
"""

import hashlib
import re

from spamfilterd.message.limits import READ_LIMIT

# Far enough below READ_LIMIT that a partial fetch holds it all, even with CRLF line ends and added headers.
_BODY_BYTES = 160 * 1024

_BLANK_LINE = re.compile(rb"\n\n")
_AUTHORS_FIELDS = re.compile(rb"\n(?:from|to|cc|subject|date|message-id):.*+(?:\n[ \t].*+)*+")
_MBOX_ESCAPE = re.compile(rb"\n>++From ")


def identity(raw: bytes) -> bytes:
    """16 bytes: a hash of the fields that the author wrote and of the body."""
    data = b"\n" + raw[:READ_LIMIT].replace(b"\r", b"")
    blank = _BLANK_LINE.search(data)
    end = blank.start() if blank else len(data)
    fields = b"".join(_AUTHORS_FIELDS.findall(data[:end].lower())).translate(None, b" \t")
    body = _MBOX_ESCAPE.sub(b"\nFrom ", data[end:])
    return hashlib.sha256(fields + body[:_BODY_BYTES].rstrip(b"\n")).digest()[:16]
