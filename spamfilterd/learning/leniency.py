"""Signs of an honest bulk sender, which the starter spares because public corpora hold no modern shop mail.

None of them is verified, so they fade with the starter as the user's own mail becomes known. Nothing here fails.
"""

import re

from spamfilterd.message.record import Message

SIGNED = 9.0  # log-odds
LINKED = 6.0

# Anyone can have an address at these, so their signature vouches for nobody.
_FREE_MAIL = re.compile(
    r"(?:gmail|googlemail|googlegroups|yahoo|ymail|aol|hotmail|outlook|live|msn|icloud|me|gmx|web|mail|yandex|rambler"
    r"|proton|protonmail|zoho|qq|163|126|sina|naver)(?:\.com?)?\.[a-z]+"
)
_NO_REPLY = re.compile(r"(?i)not?[-_.]?reply")
_DOMAIN = re.compile(r"(?:[^.]+\.(?:com?|org|net|ac|gov|ne|or)\.[a-z]{2}|[^.]+\.[^.]+)$")


def leniency(message: Message, use_headers: bool) -> float:
    """What to take off the starter's score."""
    if not use_headers:
        # Any message might have had the signs, and shops mostly write HTML.
        return LINKED if "text/html" in message.structure else LINKED / 3
    if message.signers and "list-unsubscribe-post" in message.header_names:  # RFC 8058
        return SIGNED
    domain = _own_domain(message.sender)
    if domain and any(f".{signer}".endswith(f".{domain}") for signer in message.signers.split()):
        return SIGNED
    return LINKED if domain and (domain in message.links or _NO_REPLY.search(message.sender)) else 0.0


def _own_domain(sender: str) -> str:
    _, at, host = sender.rpartition("@")
    found = _DOMAIN.search(".".join(host.partition(">")[0].strip().lower().split(".")[-3:]))
    return found[0] if at and found and not _FREE_MAIL.fullmatch(found[0]) else ""
