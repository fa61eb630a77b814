"""The figures of an evaluation. One that the data cannot give, such as recall without spam, is None."""

import math
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]

_Z_95 = 1.959964
_BAND_EDGES = (0.0, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1.0)


class Judged(NamedTuple):
    """An entry a message."""

    spam: Bools
    scores: Floats
    junked: Bools
    unsure: Bools

    def only(self, rows: Bools) -> Judged:
        return Judged(self.spam[rows], self.scores[rows], self.junked[rows], self.unsure[rows])


class Confusion(msgspec.Struct):
    ham_kept: int
    ham_junked: int
    spam_missed: int
    spam_caught: int


class Band(msgspec.Struct):
    """The messages that were given a probability from `low` to `high`."""

    low: float
    high: float
    messages: int
    predicted: float
    observed: float


class Calibration(msgspec.Struct):
    brier: float
    log_loss: float
    expected_error: float
    bands: list[Band]


class Figures(msgspec.Struct):
    messages: int
    ham: int
    spam: int
    confusion: Confusion
    unsure_ham: int
    unsure_spam: int
    accuracy: float | None
    always_ham_accuracy: float | None
    precision: float | None
    recall: float | None
    cost: float
    one_minus_roca_percent: float | None
    one_minus_roca_percent_interval: tuple[float, float] | None
    spam_missed_at_0_1_percent_fp: float | None
    calibration: Calibration | None


def measure(judged: Judged, false_positive_cost: float, *, log_odds: bool = True) -> Figures:
    """Scores that are not `log_odds` have no calibration."""
    spam, scores, junked, unsure = judged
    kept, lost, missed, caught = np.bincount(2 * spam + junked, minlength=4).tolist()
    ham_scores, spam_scores = np.sort(scores[~spam]), np.sort(scores[spam])
    both = bool(len(ham_scores) and len(spam_scores))
    error, interval = ranking_error(ham_scores, spam_scores) if both else (None, None)
    return Figures(
        messages=len(spam),
        ham=kept + lost,
        spam=missed + caught,
        confusion=Confusion(kept, lost, missed, caught),
        unsure_ham=int((unsure & ~spam).sum()),
        unsure_spam=int((unsure & spam).sum()),
        accuracy=_share(kept + caught, len(spam)),
        always_ham_accuracy=_share(kept + lost, len(spam)),
        precision=_share(caught, caught + lost),
        recall=_share(caught, caught + missed),
        cost=false_positive_cost * lost + missed,
        one_minus_roca_percent=error,
        one_minus_roca_percent_interval=interval,
        spam_missed_at_0_1_percent_fp=missed_at_one_in_a_thousand(ham_scores, spam_scores) if both else None,
        calibration=calibration(spam, scores) if log_odds and len(spam) else None,
    )


def ranking_error(ham: Floats, spam: Floats) -> tuple[float, tuple[float, float] | None]:
    """1-ROCA in percent, from sorted scores, and its 95% interval.

    The variance is DeLong's, taken on the logit scale because the figure lies so close to 0. A ranking without a
    single error shows no variance, and so has no interval.
    """
    by_ham, by_spam = _share_below(spam, ham), 1 - _share_below(ham, spam)
    error = float(by_ham.mean())
    if min(len(ham), len(spam)) < 2 or error in (0, 1):
        return 100 * error, None
    deviation = math.sqrt(by_ham.var(ddof=1) / len(ham) + by_spam.var(ddof=1) / len(spam))
    reach = _Z_95 * deviation / (error * (1 - error))
    low, high = 100 * probabilities(math.log(error / (1 - error)) + np.array([-reach, reach]))
    return 100 * error, (float(low), float(high))


def missed_at_one_in_a_thousand(ham: Floats, spam: Floats) -> float:
    """The share of spam missed at the lowest cut that junks at most 0.1% of the ham, whose scores are sorted."""
    return float((spam <= ham[-1 - len(ham) // 1000]).mean())


def calibration(spam: Bools, scores: Floats) -> Calibration:
    chances = probabilities(scores)
    band_of = np.searchsorted(_BAND_EDGES[1:-1], chances, side="right")
    bands = []
    for number in np.unique(band_of):
        inside = band_of == number
        low, high = _BAND_EDGES[number : number + 2]
        bands.append(Band(low, high, int(inside.sum()), float(chances[inside].mean()), float(spam[inside].mean())))
    return Calibration(
        brier=float(np.mean((chances - spam) ** 2)),
        log_loss=float(np.logaddexp(0, np.where(spam, -scores, scores)).mean()),
        expected_error=sum(band.messages * abs(band.predicted - band.observed) for band in bands) / len(spam),
        bands=bands,
    )


def probabilities(scores: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -scores))


def _share_below(ordered: Floats, scores: Floats) -> Floats:
    """For each score, the share of `ordered` that is lower. A tie counts half."""
    below = np.searchsorted(ordered, scores, "left") + np.searchsorted(ordered, scores, "right")
    return np.asarray(below / (2 * len(ordered)), np.float64)


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
