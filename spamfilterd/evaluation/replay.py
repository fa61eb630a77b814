"""Replays labelled mail through the daemon's learner, scoring each message before its label is seen.

Everything happens in memory, so the user's model is left alone. Only a damaged starter makes it fail.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilterd.config import Settings
from spamfilterd.evaluation.users import USERS, Simulation
from spamfilterd.learning.labels import EXAMPLE_LIMIT, Example, Label
from spamfilterd.learning.learner import Learner
from spamfilterd.learning.refit import refit
from spamfilterd.message.record import Message


class Item(NamedTuple):
    message: Message
    spam: bool
    learn: bool = True


class Replay(NamedTuple):
    """An entry for every item, history included."""

    scores: NDArray[np.float64]
    verdicts: list[str]
    spam_cuts: NDArray[np.float64]
    learner: Learner


class _Training:
    """What the store and the daemon do with a label: keep it within the limit, learn it, and refit when due."""

    def __init__(self, use_headers: bool, starter: str | None) -> None:
        self.learner = Learner.fresh(use_headers=use_headers, starter=starter)
        self._starter = starter
        self._examples: list[Example] = []

    def learn(self, example: Example) -> None:
        self._examples.append(example)
        self.learner.learn(example)
        if self.learner.refit_due:
            self._evict()
            self.learner = refit(
                self._examples, use_headers=self.learner.use_headers, starter=self._starter, previous=self.learner
            )

    def _evict(self) -> None:
        weakest_first = np.argsort([example.label.strength for example in self._examples], kind="stable")
        self._examples = [self._examples[index] for index in np.sort(weakest_first[-EXAMPLE_LIMIT:])]


def replay(
    items: Iterable[Item],
    settings: Settings,
    *,
    starter: str | None,
    feedback: str = "full",
    learn_first: int | None = None,
    history: int = 0,
    seed: int = 0,
) -> Replay:
    """The first `history` items are labelled at once whatever the feedback; none after `learn_first` is learnt."""
    training = _Training(settings.use_headers, starter)
    user = None if feedback == "full" else Simulation(USERS[feedback], seed)
    due: defaultdict[int, list[Example]] = defaultdict(list)
    scores, verdicts, spam_cuts = [], [], []
    for position, item in enumerate(items):
        learner = training.learner
        score = float(learner.scores([item.message])[0])
        cuts = learner.cuts(settings.false_positive_cost, settings.threshold)
        scores.append(score)
        verdicts.append(cuts.verdict(score))
        spam_cuts.append(cuts.spam)
        if item.learn and (learn_first is None or position < learn_first):
            suspected = learner.is_personal and score >= cuts.ham
            if user is None or position < history:
                due[position].append(Example(item.message, Label.TOLD_SPAM if item.spam else Label.TOLD_HAM))
            elif reaction := user.react(spam=item.spam, margin=score - cuts.spam, suspected=suspected):
                due[position + reaction.delay].append(Example(item.message, reaction.label))
        for example in due.pop(position, ()):
            training.learn(example)
    return Replay(np.array(scores), verdicts, np.array(spam_cuts), training.learner)
