"""From a score to a verdict: the cuts, then a certain label on that very message, then the rules."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from spamfilterd.filtering.mail import Mail
from spamfilterd.filtering.rules import Rule, Rules, SiteRule
from spamfilterd.learning.labels import Label
from spamfilterd.learning.learner import Cuts
from spamfilterd.message.authentication import Authentication, authenticate
from spamfilterd.message.headers import Headers
from spamfilterd.message.limits import READ_LIMIT

GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"
_GTUBE_BYTES = GTUBE.encode()
REQUIRED_POINTS = 5.0
HARVESTED = 3  # so many of the user's Message-IDs in spam show that spammers can read them all, as on a public list
IGNORED = "FORGED_SENDER"  # the symbol of a favour that was withheld
_CORRESPONDENT = "from someone you wrote to"


class AddressBook(Protocol):
    def is_correspondent(self, address: str) -> bool: ...
    def is_forgotten(self, address: str) -> bool: ...
    def sent_among(self, message_ids: Sequence[str]) -> set[str]: ...
    def cited_by_spam(self) -> set[str]: ...


class Hit(NamedTuple):
    """A rule that fired. It settles the verdict, adds points, or was ignored and does neither."""

    symbol: str  # for headers and the spamd protocol
    name: str
    verdict: str | None = None
    points: float = 0.0


class Decision(NamedTuple):
    verdict: str  # "spam", "ham" or "unsure"
    score: float  # the model's log-odds, before rules
    cut: float
    hits: tuple[Hit, ...]
    reasons: str | None = None  # for the log, as filtering.reasons packs them

    @property
    def probability(self) -> float:
        return probability(self.score)

    @property
    def rule(self) -> str | None:
        return ", ".join(hit.name for hit in self.hits) or None

    @property
    def points(self) -> float:
        """On SpamAssassin's scale, and always on the verdict's side of 5, since recipes may go by either."""
        points = REQUIRED_POINTS + self.score - self.cut + sum(hit.points for hit in self.hits)
        return max(points, REQUIRED_POINTS) if self.verdict == "spam" else min(points, REQUIRED_POINTS - 0.1)


def probability(score: float) -> float:
    return 1 / (1 + math.exp(min(-score, 700)))


class Judge(NamedTuple):
    cuts: Cuts
    rules: Rules
    own_servers: Sequence[str]
    address_book: AddressBook | None

    def decide(self, mail: Mail, score: float, label: Label | None) -> Decision:
        hits = self._hits(mail, label)
        if hits and hits[0].verdict:
            return Decision(hits[0].verdict, score, self.cuts.spam, hits)
        nudged = score + sum(hit.points for hit in hits) if hits else score
        return Decision(self.cuts.verdict(nudged), score, self.cuts.spam, hits)

    def _hits(self, mail: Mail, label: Label | None) -> tuple[Hit, ...]:
        """The one rule that settles the verdict, or else every nudge. Those that were ignored come last."""
        if label is not None and label.certain:
            verdict = "spam" if label.spam else "ham"
            return (Hit(f"USER_SAID_{verdict.upper()}", f"you marked this message as {verdict}", verdict),)
        if GTUBE in mail.message.text or mail.raw.find(_GTUBE_BYTES, 0, READ_LIMIT) >= 0:
            return (Hit("GTUBE", "the GTUBE test string", "spam"),)
        if self.rules.rule or self.rules.site_rules or self.address_book:
            return self._rule_hits(mail)
        return ()

    def _rule_hits(self, mail: Mail) -> tuple[Hit, ...]:
        headers = Headers(mail.raw)
        senders = headers.addresses("from")
        address = senders[0] if senders else ""
        rules = self.rules.rule + self.rules.site_rules
        matching = [rule for rule in rules if rule.matches(mail.message, headers, address)]
        is_correspondent = bool(self.address_book and self.address_book.is_correspondent(address))
        favours = [f"{rule.name} ({rule.action})" for rule in matching if rule.trusts_sender]
        favours += [_CORRESPONDENT] if is_correspondent and self.rules.correspondent_points else []
        if (favours or is_correspondent) and (doubt := self._doubt(headers, senders)):
            fired = [rule for rule in matching if not rule.trusts_sender]
            ignored = (Hit(IGNORED, f"{name} was ignored: {doubt}") for name in favours)
            return (*self._applied(fired, headers, address, is_correspondent=False), *ignored)
        return self._applied(matching, headers, address, is_correspondent)

    def _doubt(self, headers: Headers, senders: list[str]) -> str | None:
        """Why From is not to be believed."""
        if len(senders) != 1:
            return "From holds several addresses"
        result = authenticate(headers.fields, senders[0], self.own_servers)
        failed = "DMARC" if result is Authentication.REFUTED else "SPF or DKIM"
        return f"the sender looks forged, as {failed} failed" if result.is_forged else None

    def _applied(self, fired: list[Rule], headers: Headers, address: str, is_correspondent: bool) -> tuple[Hit, ...]:
        if settling := [rule for rule in fired if rule.action != "nudge"]:
            first = min(settling, key=lambda rule: (isinstance(rule, SiteRule), rule.action == "block"))
            verdict = "spam" if first.action == "block" else "ham"
            return (Hit(f"RULE_{first.action.upper()}", f"{first.name} ({first.action})", verdict),)
        nudges = [Hit("RULE_NUDGE", f"{rule.name} (nudge)", points=rule.points or 0.0) for rule in fired]
        if book := self.address_book:
            if self.rules.protect_replies and _is_reply(book, headers, address, is_correspondent):
                return (Hit("REPLY_TO_SENT", "a reply to a message that you sent", "ham"),)
            if self.rules.correspondent_points and is_correspondent:
                nudges.append(Hit("CORRESPONDENT", _CORRESPONDENT, points=self.rules.correspondent_points))
        return tuple(nudges)


def _is_reply(book: AddressBook, headers: Headers, address: str, is_correspondent: bool) -> bool:
    """Whether it cites a sent message whose Message-ID is not known to be in spammers' hands."""
    if not (sent := book.sent_among(headers.cited_ids())) or book.is_forgotten(address):
        return False
    abused = book.cited_by_spam()
    return bool(sent - abused) and (is_correspondent or len(abused) < HARVESTED)
