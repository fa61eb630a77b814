"""Recognises, from its bytes, a message that mbsync or offlineimap wrote. Never fails.

A placeholder is what mbsync stores for a message over its MaxSize. Moving one deletes the original on the server.
offlineimap makes none: it skips large messages.
"""

import re

_END_OF_HEADER = re.compile(rb"\n\r?\n")
_MBSYNC_FIELD = b"\nX-TUID: "
_OFFLINEIMAP_FIELD = b"\nX-OfflineIMAP: "
_PLACEHOLDER_BODY = re.compile(
    rb"Having a size of \d{1,9}(\.\d)?[KMG]iB, this message is over the MaxSize limit\.\s+"
    rb"Flag it and sync again \(Sync mode (ReNew|Upgrade)\) to fetch its real contents\.\s*"
    rb"(The original message is flagged as important\.\s*)?"
)


def is_placeholder(raw: bytes) -> bool:
    """The whole body must be mbsync's notice, so a sender who imitates one can put no text, link or file in it."""
    body = _body_start(raw)
    return bool(_PLACEHOLDER_BODY.fullmatch(raw, body)) and _MBSYNC_FIELD in raw[:body]


def has_sync_header(raw: bytes) -> bool:
    header = b"\n" + raw[: _body_start(raw)]
    return _MBSYNC_FIELD in header or _OFFLINEIMAP_FIELD in header


def _body_start(raw: bytes) -> int:
    end = _END_OF_HEADER.search(raw)
    return end.end() if end else len(raw)
