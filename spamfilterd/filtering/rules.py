"""The user's rules: how they are read, and whether one matches. A bad file raises UserError naming the rule."""

import os
import re
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from typing import Annotated, Any, Literal

import msgspec

from spamfilterd.errors import UserError
from spamfilterd.home import bundled, file_stamp, site_of
from spamfilterd.message.headers import Headers
from spamfilterd.message.record import Message
from spamfilterd.tomlfile import convert, read_toml

Text = Annotated[str, msgspec.Meta(pattern=r"\S")]
Texts = Text | Annotated[tuple[Text, ...], msgspec.Meta(min_length=1)] | None
Points = Annotated[float, msgspec.Meta(ge=-100, le=100)]
Side = Literal["allow", "block"]

ADDRESS = re.compile(r"[^\s<>,@]+@[^\s<>,@]+")
_WILDCARD = re.compile(r"[*?[]")


class Rule(msgspec.Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    action: Literal["allow", "block", "nudge"]
    name: str = ""
    points: Points | None = None
    sender: Texts = None
    domain: Texts = None
    list_id: Texts = msgspec.field(default=None, name="list")
    subject: Texts = None
    header: Text | None = None
    contains: Texts = None

    def __post_init__(self) -> None:
        if not (self.sender or self.domain or self.list_id or self.subject or self.header):
            raise ValueError("give it a condition: `sender`, `domain`, `list`, `subject` or `header`")
        if (self.action == "nudge") != (self.points is not None):
            raise ValueError('`points` and action = "nudge" go together')
        if self.contains and not self.header:
            raise ValueError("`contains` needs the name of a `header`")
        if self.header and not re.fullmatch(r"[!-9;-~]+", self.header):
            raise ValueError("`header` is a header's name alone; put the text to look for in `contains`")
        for sender in _each(self.sender):
            if not ADDRESS.fullmatch(sender):
                raise ValueError(f"sender {sender!r} is not one bare address, such as name@example.org")
        for domain in _each(self.domain):
            if not re.fullmatch(r"[\w.-]+", _bare_domain(domain)):
                raise ValueError(f"domain {domain!r} is not one bare domain, such as example.org")

    @property
    def trusts_sender(self) -> bool:
        """Whether a forged From would gain by this rule."""
        return bool(self.sender or self.domain) and (self.action == "allow" or (self.points or 0) < 0)

    @cached_property
    def _lookups(self) -> tuple[frozenset[str], list[str], tuple[str, ...]]:
        """Plain addresses, patterns and domain endings. An imported address book makes a rule of thousands."""
        senders = _each(self.sender)
        endings = tuple(f".{domain}" for domain in normalised("domain", self.domain))
        return frozenset(senders), list(filter(_WILDCARD.search, senders)), endings

    def matches_address(self, address: str) -> bool:
        """Whether `sender` and `domain` hold, whatever its other conditions."""
        plain, patterns, endings = self._lookups
        return (not plain or address in plain or any(fnmatchcase(address, pattern) for pattern in patterns)) and (
            not endings or f".{address.rpartition('@')[2]}".endswith(endings)
        )

    def matches(self, message: Message, headers: Headers, address: str) -> bool:
        return (
            self.matches_address(address)
            and (not self.list_id or _list_name(message.list_id) in map(_list_name, _each(self.list_id)))
            and (
                not self.subject
                or _holds(message.subject, self.subject)
                or _holds(headers.first("subject"), self.subject)
            )
            and (not self.header or any(_holds(value, self.contains or "") for value in headers.all(self.header)))
        )


class SiteRule(Rule, frozen=True):
    """It gives way to the user's own rules."""


class RuleFile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    protect_replies: bool
    correspondent_points: Annotated[float, msgspec.Meta(ge=-10, le=0)]
    rule: tuple[Rule, ...] = ()


class Rules(RuleFile, frozen=True):
    site_rules: tuple[Rule, ...] = ()


def _each(texts: str | tuple[str, ...] | None) -> list[str]:
    return [text.strip().lower() for text in ((texts,) if isinstance(texts, str) else texts or ())]


def normalised(key: Literal["sender", "domain"], texts: str | tuple[str, ...] | None) -> list[str]:
    """A condition's values as they are compared."""
    return [_bare_domain(text) if key == "domain" else text for text in _each(texts)]


def _holds(value: str, texts: str | tuple[str, ...]) -> bool:
    folded = value.casefold()
    return any(text.casefold() in folded for text in _each(texts))


def _bare_domain(name: str) -> str:
    return name.lstrip("*@.")


def _list_name(list_id: str) -> str:
    """RFC 2919: the identifier is in angle brackets, after an optional description."""
    return list_id.rpartition("<")[2].strip("> ").lower()


def load_rules(path: str) -> Rules:
    """The defaults, overlaid with the site's file and then with this one, where they exist."""
    site = site_of(os.path.dirname(path))
    return rules_in(read_toml(path), path, _site_rules(site.rules, file_stamp(site.rules)) if site else None)


@lru_cache(maxsize=1)
def _site_rules(path: str, _stamp: int) -> Rules:
    """All of a server's users share one copy."""
    return rules_in(read_toml(path), path, kind=SiteRule)


def rules_in(own: dict[str, Any], path: str, site: Rules | None = None, kind: type[Rule] = Rule) -> Rules:
    if site:
        document = {"protect_replies": site.protect_replies, "correspondent_points": site.correspondent_points} | own
    else:
        document = read_toml(bundled("rules/default.toml")) | own
    tables = document.pop("rule", [])
    if not isinstance(tables, list):
        raise UserError(f"{path}: start each rule with [[rule]], in double brackets")
    rules = [convert(table, kind, f"{path}: rule {number}") for number, table in enumerate(tables, 1)]
    owner = "site: " if kind is SiteRule else ""
    named = (msgspec.structs.replace(rule, name=owner + (rule.name or f"rule {n}")) for n, rule in enumerate(rules, 1))
    file = convert(document, RuleFile, path)
    return Rules(file.protect_replies, file.correspondent_points, tuple(named), site.rule if site else ())
