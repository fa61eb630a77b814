"""The model that scores and learns. Pure and deterministic; only loading fails, with ModelError or NewerFormatError."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from spamfilterd.errors import ModelError
from spamfilterd.home import bundled
from spamfilterd.learning.labels import Example
from spamfilterd.message.features import FEATURE_VERSION, batches, featurise
from spamfilterd.message.features_hashing import BUCKETS
from spamfilterd.message.record import Message
from spamfilterd.model.arrayfile import StrPath, read_arrays, write_arrays
from spamfilterd.model.linear import Linear


class Cuts(NamedTuple):
    """In log-odds: a score at or above `spam` is spam, one below `ham` is ham."""

    ham: float
    spam: float

    def verdict(self, score: float) -> str:
        return "spam" if score >= self.spam else "ham" if score < self.ham else "unsure"


def starter_path() -> str:
    return bundled("models/starter.model")


class Learner:
    def __init__(self, own: Linear, use_headers: bool, starter: str | None) -> None:
        self.own, self.use_headers = own, use_headers
        self.starter = Learner.load(starter, starter=None).own if starter else None
        self.counts = (0, 0)
        self.fitted = 0
        self.notes: dict[str, int] = {}

    @classmethod
    def fresh(cls, *, use_headers: bool, starter: str | None) -> Self:
        return cls(Linear(np.zeros(BUCKETS, np.float32), np.ones(BUCKETS, np.float32)), use_headers, starter)

    @property
    def is_personal(self) -> bool:
        return min(self.counts) >= 20

    @property
    def refit_due(self) -> bool:
        return sum(self.counts) - self.fitted >= max(20, self.fitted // 4)

    def scores(self, messages: Sequence[Message]) -> NDArray[np.float64]:
        parts = [np.zeros(0)]
        for features in batches(messages, self.use_headers):
            parts.append(1.5 * self.own.scores(*features))
            if self.starter and not self.is_personal:
                parts[-1] += 0.7 * self.starter.scores(*features)
        return np.concatenate(parts)

    def cuts(self, false_positive_cost: float, threshold: float | None = None) -> Cuts:
        spam = math.log(threshold / (1 - threshold) if threshold else false_positive_cost)
        return Cuts(min(0.0, spam), spam + 1e-9)

    def learn(self, example: Example, *, seen_before: bool = False) -> None:
        self.counts = (self.counts[0] + (not example.label.spam), self.counts[1] + example.label.spam)
        self.step(example)

    def step(self, example: Example) -> None:
        features = featurise([example.message], self.use_headers)
        values = self.own.values(*features)
        sign = 1 if example.label.spam else -1
        shortfall = 7 - sign * self.scores([example.message])[0]
        if shortfall > 0 and len(values):
            size = shortfall if example.label.certain else min(shortfall, 2)
            self.own.weights[features.buckets] += sign * size / 1.5 * values / (values @ values)

    def save(self, path: StrPath, notes: dict[str, int]) -> None:
        header = {"features": FEATURE_VERSION, "use_headers": self.use_headers, "notes": notes}
        header |= {"counts": self.counts, "fitted": self.fitted}
        write_arrays(path, header, {"weights": self.own.weights, "idf": self.own.idf})
        self.notes = dict(notes)

    @classmethod
    def load(cls, path: StrPath, *, starter: str | None) -> Self:
        header, arrays = read_arrays(path)
        if header["features"] != FEATURE_VERSION:
            raise ModelError(f"the model {path} has other features; `spamfilterd retrain --full` rebuilds it")
        learner = cls(Linear(arrays["weights"], arrays["idf"]), header["use_headers"], starter)
        learner.counts, learner.fitted, learner.notes = tuple(header["counts"]), header["fitted"], header["notes"]
        return learner
