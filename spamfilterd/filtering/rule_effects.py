"""What a new allow or block rule would have changed, going by the log, and which rules stand in its way."""

from collections.abc import Sequence

from spamfilterd.filtering.rule_file import senders_of
from spamfilterd.filtering.rules import Rule, Rules, Side
from spamfilterd.filtering.senders import Sender, rules_for
from spamfilterd.message.headers import addresses
from spamfilterd.store.events import Action, Event
from spamfilterd.store.store import Store

RECENT_DAYS = 30
# These carry the verdict of a later day, which the user's correction has swayed.
_NO_DECISIONS = (Action.UNDONE, Action.RETURNED)


def address_of(event: Event) -> str:
    """Empty if it is not known for sure."""
    if event.address is not None:
        return event.address
    # Format 1 stored only the decoded From, where a display name can pose as the address.
    found = addresses(event.sender)
    return found[0] if found and event.sender.rstrip(">").lower().endswith(found[0]) else ""


def changed_by(store: Store, rules: Rules, side: Side, senders: Sequence[Sender], now: float) -> list[Event]:
    """The recent decisions that would have been different, one for each message, oldest first."""
    new = rules_for(side, senders)
    stronger = [rule for rule in rules.rule if side == "block" and rule.action == "allow" and senders_of(rule)]
    actions = [action for action in Action if action not in _NO_DECISIONS]
    recent = store.events.latest(-1, actions, now - RECENT_DAYS * 86400, verdicts=("spam", "unsure", "ham"))
    return [
        event
        for event in {event.identity: event for event in recent}.values()
        if event.verdict != ("spam" if side == "block" else "ham")
        and any(rule.matches_address(address_of(event)) for rule in new)
        and not any(rule.matches_address(address_of(event)) for rule in stronger)
    ]


def overruling(rules: Rules, blocked: Sequence[Sender]) -> list[tuple[Sender, Rule]]:
    """The allow rules that cover a blocked sender, or lie within a blocked domain."""
    found = []
    for rule in rules.rule:
        if rule.action == "allow" and (rule.sender or rule.domain):
            allowed = [sender.example for sender in senders_of(rule)]
            for sender in blocked:
                is_wide = sender.key == "domain" or "*" in sender.value
                if rule.matches_address(sender.example) or (
                    is_wide and any(map(rules_for("block", [sender])[0].matches_address, allowed))
                ):
                    found.append((sender, rule))
    return found
