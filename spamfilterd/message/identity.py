"""Names a message by its content, the same in every folder and after every delivery step. Never fails.

Identities are stored for ever. Any change to what this computes makes the filter forget which mail its user rescued,
so it shares no code with the parser.
"""

import hashlib
import re

from spamfilterd.message.limits import READ_LIMIT

# Far enough below READ_LIMIT that a partial fetch holds it all, even with CRLF line ends and added headers.
_BODY_BYTES = 160 * 1024

_BLANK_LINE = re.compile(rb"\n\n")
_AUTHORS_FIELDS = re.compile(rb"\n(?:from|to|cc|subject|date|message-id):.*+(?:\n[ \t].*+)*")
_FROM_LINE_OR_FIELD = re.compile(rb"\Afrom .*+|^[!-9;-~]++[ \t]*+:.*+(?:\n[ \t].*+)*", re.MULTILINE)
_MBOX_ESCAPE = re.compile(rb">From (?<=[\n>]>From )")


def identity(raw: bytes) -> bytes:
    """16 bytes: a hash of the fields that the author wrote and of the body."""
    data = b"\n" + raw[:READ_LIMIT].replace(b"\r", b"")
    blank = _BLANK_LINE.search(data)
    end = blank.start() if blank else len(data)
    head, body = data[:end].lower(), data[end:]
    if _MBOX_ESCAPE.search(body):
        body = re.sub(rb"\n>++From ", b"\nFrom ", body)
    body = body[:_BODY_BYTES].rstrip(b"\n")
    fields = _AUTHORS_FIELDS.findall(head)
    if not fields or not body:  # text may stand where the header belongs, or follow it with no blank line
        fields.append(_FROM_LINE_OR_FIELD.sub(b"", head[1:]).replace(b"\n", b"")[:_BODY_BYTES])
    return hashlib.sha256(b"".join(fields).translate(None, b" \t") + body).digest()[:16]
