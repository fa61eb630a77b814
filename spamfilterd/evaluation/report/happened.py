"""What really happened to the user's mail, which the page sets apart from the replay. Fails only as the store does."""

from typing import NamedTuple

from spamfilterd.evaluation.report.junk import Junk, worth_a_look
from spamfilterd.evaluation.trial import Trial
from spamfilterd.filtering.outcomes import Outcome, Story, outcomes
from spamfilterd.store.store import Store
from spamfilterd.sync.age import DAY

DAYS = 30


class Happened(NamedTuple):
    lately: dict[Outcome, list[Story]]
    junk: Junk
    by_identity: dict[bytes, tuple[Outcome, Story]]  # as far back as the log goes


def what_happened(store: Store, trial: Trial, now: float) -> Happened:
    with store.transaction(write=False):
        ever, junk = outcomes(store), worth_a_look(store, trial, now)
    lately = {outcome: [each for each in stories if now - each.at <= DAYS * DAY] for outcome, stories in ever.items()}
    by_identity = {each.decision.identity: (outcome, each) for outcome, stories in ever.items() for each in stories}
    return Happened(lately, junk, by_identity)
