"""What the filter would do with the user's own mail. It changes neither the mailbox nor what was learnt."""

import math
from typing import NamedTuple

from spamfilterd.config import Settings
from spamfilterd.errors import UserError
from spamfilterd.filtering.filter import Filter
from spamfilterd.home import Home
from spamfilterd.learning.labels import Label
from spamfilterd.learning.refit import refit
from spamfilterd.message.record import Message
from spamfilterd.store.events import Action, Event
from spamfilterd.store.store import Store
from spamfilterd.sync.dry_run import scratch_copy
from spamfilterd.sync.once import catch_up
from spamfilterd.sync.options import Options
from spamfilterd.training.trainer import aim_for, starter_for

MOST_OF_A_KIND = 1200  # keeps the trial to a few seconds
HELD_OUT = 0.25
# The user's own words never arrive as mail, and our own verdicts prove nothing.
_NO_TEST = (Label.SENT, Label.LEFT_IN_JUNK)


class Trial(NamedTuple):
    learnt_from: int
    spam: int
    caught: int
    wanted: int
    wanted_junked: list[tuple[float, Message]]  # with its score, the highest first


class Pending(NamedTuple):
    moves: list[Event]
    left_for_age: int


def hold_out(store: Store, settings: Settings) -> Trial:
    """Fits a model on the older examples, and judges the newest with it.

    Each kind is split on its own: Junk is purged, so a split by date could leave no spam to learn from.
    """
    with store.transaction(write=False):
        stored = store.examples.in_arrival_order()
        by_identity = store.examples.labels(stored.identities)
        labels = [by_identity[identity] for identity in stored.identities]
        older, newest = [], []
        for spam in (False, True):
            kind = [position for position, label in enumerate(labels) if label.spam == spam]
            fair = [position for position in kind if labels[position] not in _NO_TEST][-MOST_OF_A_KIND:]
            held = set(fair[len(fair) - math.ceil(len(fair) * HELD_OUT) :])
            older += [position for position in kind if position not in held][-MOST_OF_A_KIND:]
            newest += sorted(held)
        if not newest:
            return Trial(0, 0, 0, 0, [])
        lessons, tests = [stored[position] for position in sorted(older)], [stored[position] for position in newest]
    learner = refit(lessons, use_headers=settings.use_headers, starter=starter_for(settings), aim=aim_for(settings))
    cuts = learner.cuts(settings.false_positive_cost, settings.threshold)
    scored = zip(learner.scores([test.message for test in tests]).tolist(), tests, strict=True)
    junked = sorted((pair for pair in scored if cuts.verdict(pair[0]) == "spam"), key=lambda pair: -pair[0])
    mistakes = [(score, test.message) for score, test in junked if not test.label.spam]
    spam_count = sum(test.label.spam for test in tests)
    return Trial(len(lessons), spam_count, len(junked) - len(mistakes), len(tests) - spam_count, mistakes)


def pending_moves(home: Home, name: str) -> Pending:
    events: list[Event] = []
    with scratch_copy(home) as scratch, Filter(scratch) as filter:
        result = catch_up(filter, name, Options(dry_run=True, announce=events.append))
    if result.error:
        raise UserError(result.error)
    moves = [event for event in events if event.action in (Action.JUNKED, Action.FOLLOWED)]
    return Pending(sorted(moves, key=lambda event: event.score or 0), result.left_for_age)
