"""Reads the receiving server's Authentication-Results (RFC 8601). Nothing is verified here."""

import re
from collections.abc import Sequence

from spamfilterd.message.headers import Headers

# Comments and quoted strings can hold the sender's own words, such as "dmarc=pass".
_QUOTED_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"|\((?:[^()\\]|\\.|\((?:[^()\\]|\\.)*+\))*+\)')
_RESULT = re.compile(r"\s*(dmarc|dkim|spf)(?:/\d+)?\s*=\s*(\w+)")
_DOMAIN = re.compile(r"\b(?:header\.[di]|smtp\.mailfrom)\s*=\s*(?:[^\s@]*@)?([\w.-]+)")
_HEADER_LIMIT = 4000


def is_forged(headers: Headers, address: str, own_servers: Sequence[str]) -> bool:
    """Whether the user's own server says that From failed. Lower headers may be the sender's own work."""
    trusted = [name.lower() for name in own_servers]
    for header in headers.all("authentication-results"):
        clauses = _QUOTED_OR_COMMENT.sub(" ", header[:_HEADER_LIMIT].lower()).split(";")
        if not trusted or next(iter(clauses[0].split()), "") in trusted:
            return _failed(clauses, address.rpartition("@")[2])
    return False


def _failed(clauses: list[str], domain: str) -> bool:
    results = [(match[1], match[2], clause) for clause in clauses if (match := _RESULT.match(clause))]
    dmarc = {result for method, result, _ in results if method == "dmarc"}
    if dmarc & {"pass", "fail"}:
        return "fail" in dmarc
    if any(result == "pass" and _is_aligned(clause, domain) for _, result, clause in results):
        return False
    return any(result in ("fail", "softfail", "hardfail") for _, result, _ in results)


def _is_aligned(clause: str, domain: str) -> bool:
    return any(f".{domain}".endswith(f".{name}") or name.endswith(f".{domain}") for name in _DOMAIN.findall(clause))
