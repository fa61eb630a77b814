"""Replays labelled mail through the daemon's trainer, scoring each message before its label is seen.

Everything happens in memory, so the user's model is left alone. Only a damaged starter makes it fail.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilterd.config import Settings
from spamfilterd.evaluation.users import USERS, Simulation
from spamfilterd.features.cache import FeatureCache
from spamfilterd.features.extract import BATCH, featurise
from spamfilterd.learning.labels import Example, Label
from spamfilterd.learning.learner import Learner
from spamfilterd.message.record import Message
from spamfilterd.training.memory_log import MemoryLog
from spamfilterd.training.trainer import Trainer


class Item(NamedTuple):
    message: Message
    spam: bool
    learn: bool = True
    label: Label | None = None  # what it was really learnt as; otherwise the user is taken to have said so


class Replay(NamedTuple):
    """An entry for every item, history included."""

    scores: NDArray[np.float64]
    verdicts: list[str]
    spam_cuts: NDArray[np.float64]
    learner: Learner


def replay(
    items: Iterable[Item],
    settings: Settings,
    *,
    starter: str | None,
    feedback: str = "full",
    learn_first: int | None = None,
    history: int = 0,
    seed: int = 0,
    on_scored: Callable[[int, Learner, float], None] | None = None,
) -> Replay:
    """The first `history` items are labelled at once whatever the feedback; none after `learn_first` is learnt.

    `on_scored` is given each item's position, the model that has just scored it, and its score less the spam cut.
    """
    log, cache = MemoryLog(), FeatureCache(settings.use_headers)
    trainer = Trainer(log, settings, starter, featuriser=cache.featurise)
    learner = trainer.untrained()
    user = None if feedback == "full" else Simulation(USERS[feedback], seed)
    due: defaultdict[int, list[tuple[Example, int]]] = defaultdict(list)
    scores, verdicts, spam_cuts = [], [], []
    for position, item in enumerate(_read_ahead(items, cache)):
        cuts = learner.cuts(settings.false_positive_cost, settings.threshold)
        ((score, judgement),) = learner.assess([item.message], cuts)
        scores.append(score)
        verdicts.append(cuts.verdict(score))
        spam_cuts.append(cuts.spam)
        if on_scored:
            on_scored(position, learner, score - cuts.spam)
        if item.learn and (learn_first is None or position < learn_first):
            if user is None or position < history:
                label = item.label or (Label.TOLD_SPAM if item.spam else Label.TOLD_HAM)
                due[position].append((Example(item.message, label), position))
            elif reaction := user.react(spam=item.spam, judgement=judgement):
                due[position + reaction.delay].append((Example(item.message, reaction.label), position))
        for example, arrived in due.pop(position, ()):
            log.add(example, arrived)
            trainer.catch_up(learner)
            if trainer.is_fit_due(learner):
                trainer.evict()
                learner = trainer.fit(learner).learner
    learner.featuriser = featurise  # lets the cache go
    return Replay(np.array(scores), verdicts, np.array(spam_cuts), learner)


def _read_ahead(items: Iterable[Item], cache: FeatureCache) -> Iterator[Item]:
    """Features cost a quarter as much in batches as singly, and depend on no label."""
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH)):
        cache.add([item.message for item in batch])
        yield from batch
