"""The bundled model, which is the prior that the user's own mail corrects. It reads the words and the facts.

Loading raises ModelError for a damaged file.
"""

import os
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilterd.features.extract import Features
from spamfilterd.features.views import FACT_VIEW, WORD_VIEW
from spamfilterd.learning import tuning
from spamfilterd.learning.modelfile import read_model, write_model
from spamfilterd.model.arrayfile import StrPath
from spamfilterd.model.linear import Floats, Linear, segment_sums


class Line(NamedTuple):
    """What turns the score of the words into log-odds."""

    slope: float
    intercept: float


class Starter(NamedTuple):
    words: Linear
    fact_weights: NDArray[np.float32]  # by bucket
    with_facts: Line
    without_facts: Line

    def lines(self, features: Features) -> Floats:
        """The slope and the intercept for each message."""
        return np.where(features.sizes[:, FACT_VIEW, None], self.with_facts, self.without_facts)

    def scores(self, features: Features) -> Floats:
        slopes, intercepts = self.lines(features).T
        buckets, sizes = features.of_view(FACT_VIEW)
        facts = segment_sums(self.fact_weights.take(buckets), sizes)[:, 0]
        scores: Floats = slopes * self.words.view_scores(*features.of_view(WORD_VIEW))[:, 0] + facts + intercepts
        return scores

    def save(self, path: StrPath) -> None:
        known = np.flatnonzero(self.fact_weights)
        arrays = {"words": self.words.table, "facts": known.astype(np.uint32), "weights": self.fact_weights[known]}
        write_model(path, {"lines": [self.with_facts, self.without_facts]}, arrays)


def word_model(table: NDArray[np.complex64]) -> Linear:
    return Linear(table, [1.0], tuning.LENGTH_FLOOR)


def load_starter(path: str) -> Starter:
    """Every learner of a process shares one copy."""
    return _load(path, os.path.getmtime(path) if os.path.exists(path) else 0)


@lru_cache(maxsize=2)
def _load(path: str, _changed: float) -> Starter:
    header, arrays = read_model(path)
    fact_weights = np.zeros(len(arrays["words"]), np.float32)
    fact_weights[arrays["facts"]] = arrays["weights"]
    return Starter(word_model(arrays["words"]), fact_weights, *(Line(*line) for line in header["lines"]))
