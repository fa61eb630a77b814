"""Facts about who sent a message and where its links go. Only a damaged list of domains makes it fail.

A fact is a short string: a name, or a name, a colon and a value. `fact_wording` says each in words.
No fact tells mail that passed authentication from mail that nobody checked, so a forged pass gains nothing.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from string import digits
from typing import NamedTuple

from spamfilterd.features.domains import Standing, is_throwaway_suffix, listed_as, look_up, top_level
from spamfilterd.features.views import encode
from spamfilterd.message.authentication import Authentication
from spamfilterd.message.cleaning import undisguise
from spamfilterd.message.limits import LINKS_LIMIT
from spamfilterd.message.record import Message
from spamfilterd.message.sender import split_sender

_LINK_HOST = re.compile(r"\n(?:https?://(?:[^/\n@]*+@)?|(?=www\.))([\w.-]++)", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]++")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]++")
_UNPRONOUNCEABLE = re.compile(r"[bcdfghj-np-tv-xz]{6}|[a-z]\d++[a-z]++\d|q[b-hj-tv-z]|[jvxz][bcdfgjkqvwxz]{2}")
_ODD_SIGN = re.compile(r"[#_*~`=%$^<>\u2190-\u2bff\U0001f000-\U0001faff]|,$")
_REPLY = re.compile(r"(?i)(?:re|fwd?):")
_ESTABLISHED = (Standing.LASTING, Standing.POPULAR)
_OPEN_TO_ALL = (Standing.FREE_MAIL, Standing.FREE_HOST, Standing.SHORTENER)
_BULK_HEADERS = ("list-unsubscribe", "list-unsubscribe-post", "feedback-id")
_MARKS = frozenset(("hidden-text", "image-only", "disguised-text", "attached-page", "misleading-link"))
# What a domain lends to mail, which it does not if the server could not confirm that the mail is from there.
_LENT = ("standing:", "name-in-domain", "mailbox-in-domain", "named-in:")
_BETWEEN_WORDS = b" \n-_'&,"
_SHORTEST_NAME = 4  # letters, for a word to be looked for in a domain
_LONG_MAILBOX = 18  # characters
_LONG_TEXT = 1000  # characters
_MANY_LINKS = 16


class Address(NamedTuple):
    """What the From field alone says."""

    address: str
    domain: str
    group: str  # "established", "free" or "unknown"
    account: str  # who answers for the mail: the domain, or the address or host where anyone can have one
    facts: tuple[str, ...]
    name: bytes = b""  # the display name, run together
    firm: bytes = b""  # likewise, what the account is called: the domain's first label, or the free-mail mailbox


class Source(NamedTuple):
    """Where a message is from, as far as that can be believed. All but `kind` is empty if headers are not read."""

    kind: str  # mail of one kind is alike enough that wanted examples of it say something about the rest
    group: str = ""
    account: str = ""  # empty if the server doubts the address
    mailing: str = ""  # the address, for mail that a person may have subscribed to
    is_list: bool = False  # of the kind that people post to


def source(message: Message, use_headers: bool) -> Source:
    if not use_headers or not (message.header_names or message.sender):
        return Source("html" if "text/html" in message.structure else "text")
    sender = read_address(message.sender)
    doubted = message.authentication.is_doubtful
    group, account = ("unknown", "") if doubted else (sender.group, sender.account)
    if "list-post" in message.header_names:
        return Source("list", group, account, is_list=True)
    bulk = "list-unsubscribe" in message.header_names
    mailing = f"{sender.address} {bulk} {doubted}" if sender.address and (bulk or group == "established") else ""
    return Source(group, group, account, mailing)


@lru_cache(maxsize=4096)
def read_address(sender: str) -> Address:
    name, local, host = split_sender(sender)
    if "." not in host:
        return Address("", "", "unknown", "", ("no-address",))
    domain, standing = look_up(host)
    label, mailbox = _label(domain), local.lower()
    plain, disguised = undisguise(name, len(sender)) if not name.isascii() else (name, False)
    squashed, words = _NOT_ALPHANUMERIC.sub("", plain.lower()), _WORD.findall(plain.lower())
    named = bool(squashed) and (
        (len(label) > 2 and label in squashed)
        or squashed in label
        or any(word in label for word in words if len(word) >= _SHORTEST_NAME)
    )
    group = "established" if standing in _ESTABLISHED else "free" if standing is Standing.FREE_MAIL else "unknown"
    checks = {
        f"standing:{standing.name.lower()}": True,
        "throwaway-suffix": standing not in _ESTABLISHED and is_throwaway_suffix(domain),
        "random-host": standing not in _ESTABLISHED and _UNPRONOUNCEABLE.search(host),
        f"suffix:{top_level(domain)}": group == "unknown",
        "random-mailbox": _UNPRONOUNCEABLE.search(mailbox),
        "long-mailbox": len(mailbox) > _LONG_MAILBOX,
        "mailbox-in-domain": len(mailbox) > 2 and mailbox in label,
        "no-name": not name,
        "name-in-domain": named,
        "name-in-mailbox-only": not named and any(word in mailbox for word in words if len(word) > 2),
        "mailbox-spells-name": not named and len(words) > 1 and squashed == mailbox.replace("_", ""),
        "name-claims-brand": not named and claimed_brand(plain),
        "name-odd-signs": _ODD_SIGN.search(name),
        "name-disguised": disguised,
    }
    address = f"{mailbox}@{host}"
    account = address if standing is Standing.FREE_MAIL else host if standing in _OPEN_TO_ALL else domain
    found = tuple(fact for fact, holds in checks.items() if holds)
    firm = mailbox.replace(".", "").rstrip(digits) if group == "free" else label
    return Address(address, domain, group, account, found, _run_together(plain), _run_together(firm))


def _run_together(text: str) -> bytes:
    """As a name is written in a domain."""
    return encode(text).lower().translate(None, _BETWEEN_WORDS)


def claimed_brand(name: str) -> str:
    """The first two words of a display name, or the first, if they name a much-visited site."""
    words = _WORD.findall(name)
    for claim in (words[:2], words[:1]):
        if len(joined := "".join(claim).lower()) > 2 and listed_as(f"{joined}.com") is Standing.POPULAR:
            return " ".join(claim)
    return ""


def _label(domain: str) -> str:
    return domain.partition(".")[0].replace("-", "")


def facts(message: Message, origin: Source) -> list[str]:
    """None for a message that has no header, or whose header is not read."""
    if not origin.group:
        return []
    sender = read_address(message.sender)
    found = [*sender.facts, *_link_facts(message.links, sender.domain, origin.is_list), *_form_facts(message, sender)]
    if origin.is_list:  # the list wrote the rest
        return found
    found += _naming_facts(message, sender)
    if "precedence" in message.header_names or "auto-submitted" in message.header_names:
        found.append("header:automatic")
    if origin.group == "unknown" and message.recipients.count("@") > 1:  # friends and known firms do this too
        found.append("several-recipients")
    if message.authentication.is_doubtful:
        if sender.group != "unknown":
            found = [*(fact for fact in found if not fact.startswith(_LENT)), "standing:unknown"]
            # Forwarding breaks the proof of much wanted mail, so this counts for it, unless the domain disowns it.
            found += ["unproven-domain"] if message.authentication is not Authentication.REFUTED else []
        found += ["unauthenticated", f"authentication:{message.authentication}"]
    if (host := split_sender(message.reply_to).host) and (reply := look_up(host))[0] != sender.domain:
        found.append("reply-to-free-mail" if reply[1] is Standing.FREE_MAIL else "reply-to-elsewhere")
    if (host := split_sender(message.return_path).host) and (service := look_up(host)[0]) != sender.domain:
        found += ["sent-by-another", f"sent-by:{service}"]
    return found + [f"header:{name}" for name in _BULK_HEADERS if name in message.header_names]


def contexts(message: Message, group: str, found: Sequence[str]) -> tuple[str, ...]:
    """The sorts of mail that this is, in each of which its facts may mean something else."""
    return (
        group,
        "plain" if "parts:plain" in found else "html",
        "long" if len(message.text) > _LONG_TEXT else "short",
        "many links" if message.link_count >= _MANY_LINKS else "few links",
        "named" if "named-in:text" in found else "unnamed",
        *(["personal"] if group == "free" and "list-post" not in message.header_names else []),
    )


def _naming_facts(message: Message, sender: Address) -> list[str]:
    """An honest sender signs with the name that it sends under. Spam speaks for anyone but its throwaway domain."""
    subject, firm = _run_together(message.subject), sender.firm
    text = subject + _run_together(message.text + message.ending)
    found = ["named-in:signature"] if len(sender.name) >= _SHORTEST_NAME and sender.name in text else []
    if len(firm) >= _SHORTEST_NAME:
        spelt_out = firm + (b"@" if sender.group == "free" else _run_together(sender.domain[sender.domain.find(".") :]))
        places = {
            "named-in:subject": firm in subject,
            "named-in:text": firm in text.replace(spelt_out, b""),  # a bare address names nobody
            "named-in:links": firm in _run_together(message.links),
        }
        found += [fact for fact, holds in places.items() if holds]
    return found


def _form_facts(message: Message, sender: Address) -> list[str]:
    html, plain = "text/html" in message.structure, "text/plain" in message.structure
    found = [
        "parts:both" if html and plain else "parts:html" if html else "parts:plain",
        *sorted(_MARKS.intersection(message.structure.split())),
    ]
    if message.link_count:
        found.append(f"link-count:{min(message.link_count, 32).bit_length()}")
    if message.disguised:
        found.append("subject-disguised")
    if "@" in message.subject:
        found.append("subject-has-address")
    if message.subject.isupper():
        found.append("subject-in-capitals")
    answers = "in-reply-to" in message.header_names or "references" in message.header_names
    if _REPLY.match(message.subject) and not answers:
        found.append("reply-to-nothing")
    if answers and ("\n>" in message.text or "list-post" in message.header_names):
        found.append("conversation")
    if "@" not in message.recipients or (sender.address and sender.address in message.recipients):
        found.append("no-recipient")
    if "x-priority" in message.header_names or "importance" in message.header_names:
        found.append("header:priority")
    return found


def _link_facts(links: str, own_domain: str, is_list: bool) -> list[str]:
    whole_lines = links if len(links) < LINKS_LIMIT else links.rpartition("\n")[0]
    found: dict[str, None] = {}
    for host in dict.fromkeys(_LINK_HOST.findall("\n" + whole_lines)):
        kind, domain = _link_kind(host, own_domain)
        found[f"links:{kind}"] = None
        if kind != "own" and not is_list and "." in domain:
            found[f"link:{domain}"] = None
    return ["links:only-own"] if list(found) == ["links:own"] else list(found) or ["links:none"]


@lru_cache(maxsize=4096)
def _link_kind(host: str, own_domain: str) -> tuple[str, str]:
    if host.replace(".", "").isdigit():
        return "bare-address", ""
    domain, standing = look_up(host.lower())
    if domain == own_domain and standing not in _OPEN_TO_ALL:
        return "own", domain
    if standing in _ESTABLISHED and len(label := _label(domain)) >= _SHORTEST_NAME and label in _label(own_domain):
        return "namesake", domain
    if standing is Standing.UNKNOWN and is_throwaway_suffix(domain):
        return "throwaway", domain
    return standing.name.lower(), domain
