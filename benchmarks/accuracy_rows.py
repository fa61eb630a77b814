"""What the sections of the accuracy benchmark share: a figure with its target, and starters that judge fairly."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple
from unittest import mock

import numpy as np

from benchmarks.accuracy_starter import FOLDS, examples, fold_of, starter_without
from spamfilterd.config import Settings
from spamfilterd.evaluation.metrics import Figures, Judged, measure
from spamfilterd.evaluation.replay import Item, replay
from spamfilterd.features.extract import Features, batches
from spamfilterd.features.views import VIEWS
from spamfilterd.learning import learner as learner_module
from spamfilterd.learning.labels import Example
from spamfilterd.learning.learner import Learner, starter_path
from spamfilterd.learning.starter import load_starter

COST = Settings().false_positive_cost
_SENDER_VIEW = [view.name for view in VIEWS].index("sender")


class Row(NamedTuple):
    name: str
    value: float
    least: float = -np.inf
    most: float = np.inf
    note: str = ""


def figures_of(spam: Sequence[bool], scores: np.ndarray, cuts: np.ndarray | float, cost: float = COST) -> Figures:
    return measure(Judged(np.array(spam), scores, scores >= cuts, np.zeros(len(spam), bool)), cost)


def replayed(mail: Sequence[Example], starter: str | None = None, history: int = 0, **options) -> Figures:
    items = [Item(message, label.spam) for message, label in mail]
    played = replay(items, Settings(), starter=starter, history=history, **options)
    return figures_of([item.spam for item in items[history:]], played.scores[history:], played.spam_cuts[history:])


def judged(learner: Learner, mail: Sequence[Example]) -> Figures:
    scores = learner.scores([example.message for example in mail])
    return figures_of([example.label.spam for example in mail], scores, learner.cuts(COST).spam)


def errors(figures: Figures) -> str:
    return f"{figures.confusion.ham_junked} junked, {figures.confusion.spam_missed} missed"


def caught_row(name: str, parts: Sequence[Figures], least: float) -> Row:
    caught, spam = sum(part.confusion.spam_caught for part in parts), sum(part.spam for part in parts)
    return Row(f"{name}, spam caught %", 100 * caught / spam, least=least, note=f"{caught} of {spam}")


def junked_row(name: str, parts: Sequence[Figures], most: float) -> Row:
    junked, ham = sum(part.confusion.ham_junked for part in parts), sum(part.ham for part in parts)
    return Row(f"{name}, ham junked %", 100 * junked / ham, most=most, note=f"{junked} of {ham}")


def _senders(features: Features) -> list[bytes]:
    buckets, sizes = features.of_view(_SENDER_VIEW)
    return [piece.tobytes() for piece in np.split(buckets, sizes.cumsum()[:-1])]


class CrossFitted:
    """Stands in for the starter: each message of the corpus is scored by one built without its fold of senders."""

    def __init__(self, name: str) -> None:
        mail = [message for message, _ in examples(name)]
        senders = [sender for features in batches(mail, use_headers=True) for sender in _senders(features)]
        self._folds = dict(zip(senders, map(fold_of, mail), strict=True))
        self._starters = [load_starter(starter_without(name, fold)) for fold in range(FOLDS)]
        unlike = load_starter(starter_without(name))  # for its IDF, and for the reasons in the log
        self.words, self.fact_weights, self.lines = unlike.words, unlike.fact_weights, unlike.lines

    def scores(self, features: Features) -> np.ndarray:
        folds = [self._folds.get(sender, 0) for sender in _senders(features)]  # other mail is only learnt from
        by_fold = {fold: self._starters[fold].scores(features) for fold in set(folds)}
        return np.array([by_fold[fold][row] for row, fold in enumerate(folds)])


@cache
def _fair_starter(name: str):
    return CrossFitted(name) if name == "household" else load_starter(starter_without(name))


@contextmanager
def judging(name: str) -> Iterator[str]:
    """Gives the path of the bundled starter, which meanwhile loads as one that has seen no sender of this corpus.

    household is cross-validated by sender, since no other corpus is like it. The others are left out whole.
    """
    starter = _fair_starter(name)
    with mock.patch.object(learner_module, "load_starter", lambda _: starter):
        yield starter_path()
