"""What the receiving server's Authentication-Results (RFC 8601) say of the From address. Never fails.

Nothing is verified here. A sender can write such a header too, and where the server writes none, nothing tells the two
apart. So callers must treat no result better than UNCHECKED: results can then only count against a message.
"""

import re
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from spamfilterd.message.hosts import registered_domain

_HEADER_LIMIT = 4000  # characters
_MOST_HEADERS = 12
# Comments and quoted strings can hold the sender's own words, such as "dmarc=pass".
_QUOTED_OR_COMMENT = re.compile(r'"(?:[^"\\]++|\\.)*+"|\((?:[^()\\]++|\\.|\((?:[^()\\]|\\.)*+\))*+\)')
_RESULT = re.compile(r"\s*+(dmarc|dkim|spf)(?:/\d+)?\s*+=\s*+(\w+)")
_DOMAIN = re.compile(r"(?:header\.(?:d|i|from)|smtp\.mailfrom)\s*+=\s*+(?:[^\s@]*+@)?([\w.-]++)")
_METHODS = frozenset(("dmarc", "dkim", "spf"))


class Authentication(StrEnum):
    """The values are stored, so they never change."""

    UNCHECKED = ""  # no results, or a message stored before they were kept
    PASSED = "passed"
    UNCONFIRMED = "unconfirmed"  # checked, and nothing speaks for the domain or against it
    FAILED = "failed"  # DKIM or SPF failed, and nothing passed for the domain; forwarding can cause that
    REFUTED = "refuted"  # DMARC failed

    @property
    def is_forged(self) -> bool:
        return self in (Authentication.FAILED, Authentication.REFUTED)

    @property
    def is_doubtful(self) -> bool:
        return self not in (Authentication.UNCHECKED, Authentication.PASSED)


class _Result(NamedTuple):
    method: str
    outcome: str
    clause: str


class _Header(NamedTuple):
    server: str  # the authserv-id, which Outlook leaves out
    methods: frozenset[str]
    results: list[_Result]


def authenticate(fields: Iterable[tuple[str, str]], address: str, own_servers: Sequence[str] = ()) -> Authentication:
    """Takes the header fields in order, with names in lower case, and the From address.

    `own_servers` chooses among the servers of the organisation that wrote the top results.
    """
    headers = _own_headers(fields, [name.lower() for name in own_servers])
    domain = registered_domain(address.rpartition("@")[2]) if headers else ""
    verdict = Authentication.UNCHECKED
    for header in headers:
        verdict = _verdict(header.results, domain)
        if verdict is not Authentication.UNCONFIRMED:
            break
    return verdict


def _own_headers(fields: Iterable[tuple[str, str]], own_servers: Sequence[str]) -> list[_Header]:
    """The top header that has results, and those that continue it: iCloud and milters write one for each method."""
    hop = 0
    found: list[tuple[int, _Header]] = []
    for name, value in fields:
        if name == "received":
            hop += 1
        elif name == "authentication-results" and len(found) < _MOST_HEADERS and (header := _read(value)).methods:
            found.append((hop, header))
            if not own_servers and (header.methods == _METHODS or hop != found[0][0]):
                break
    if not found:
        return []
    organisation = registered_domain(found[0][1].server)
    ours = [(hop, header) for hop, header in found if registered_domain(header.server) == organisation]
    start = next((n for n, (_, header) in enumerate(ours) if header.server in own_servers), 0)
    first_hop, first = ours[start]
    block, seen = [first], first.methods
    for hop, header in ours[start + 1 :]:
        # One server reports each method once, at one hop. DMARC is checked last, so it cannot stand below DKIM.
        if hop != first_hop or header.methods & seen or ("dmarc" in header.methods and "dkim" in seen):
            block += [header] if hop == first_hop and _outcomes(header.results, "dmarc") == {"fail"} else []
            break
        block.append(header)
        seen |= header.methods
    return block


def _read(value: str) -> _Header:
    clauses = _QUOTED_OR_COMMENT.sub(" ", value[:_HEADER_LIMIT].lower()).split(";")
    results = [_Result(match[1], match[2], clause) for clause in clauses if (match := _RESULT.match(clause))]
    server = "" if "=" in clauses[0] else next(iter(clauses[0].split()), "")
    nothing_to_check = len(clauses) > 1 and clauses[1].strip() == "none"  # RFC 8601 2.2
    return _Header(server, _METHODS if nothing_to_check else frozenset(result.method for result in results), results)


def _outcomes(results: list[_Result], method: str) -> set[str]:
    return {result.outcome for result in results if result.method == method}


def _verdict(results: list[_Result], domain: str) -> Authentication:
    if "fail" in _outcomes(results, "dmarc"):
        return Authentication.REFUTED
    unnamed = False
    for method, outcome, clause in results:
        if outcome == "pass":
            names = _DOMAIN.findall(clause)
            if domain in map(registered_domain, names) or (method == "dmarc" and not names):
                return Authentication.PASSED
            unnamed |= not names
    if any(result.outcome in ("fail", "softfail", "hardfail") for result in results):
        return Authentication.FAILED
    # A pass that does not say for which domain may well be for this one.
    return Authentication.UNCHECKED if unnamed else Authentication.UNCONFIRMED
