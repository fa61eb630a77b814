"""Calibration and the cost-tuned cut, from scores that were given before their labels were known.

The scores are kept as histograms that slowly forget, so the work does not grow with their number. Nothing here fails:
without evidence, scores are taken at their word and the cut is the one that theory gives.
"""

import math
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from spamfilterd.model.logistic import probability

BIN = 0.25  # log-odds
REACH = 32.0
BINS = int(2 * REACH / BIN) + 1
MEMORY = 10_000  # labels after which evidence has faded to a third

LABEL_NOISE = 0.002  # the share of labels that may be wrong
SLOPE_PRIOR = 500.0  # precisions of the beliefs that the slope is 1 and the intercept 0
INTERCEPT_PRIOR = 10.0
SLOPES = (0.5, 2.0)
ENOUGH = 200.0  # of the rarer class, for its evidence to count by half

CUT_OFFSETS = (-1.5, 6.0)  # how far the evidence can move the cut
CUT_PRIOR = 0.2  # the cost, in wanted mails junked, of moving it by 1
BLUR = 0.5  # log-odds
CLEAR_GAP = 7.0  # log-odds between the cut and nearly all wanted mail, past which the cut comes down unasked
ENOUGH_HAM = 300.0  # for the cut to come down half as far as it can


class Calibration(NamedTuple):
    slope: float = 1.0
    intercept: float = -0.5


class Evidence:
    """`counts[corrected, spam, bin]`. Corrections are kept apart: they are picked for being errors."""

    def __init__(self, counts: NDArray[np.float64]) -> None:
        self.counts = counts

    @classmethod
    def empty(cls) -> Self:
        return cls(np.zeros((2, 2, BINS)))

    def add(self, raw_score: float, spam: bool, corrected: bool) -> None:
        self.counts *= 1 - 1 / MEMORY
        self.counts[int(corrected), int(spam), round((min(max(raw_score, -REACH), REACH) + REACH) / BIN)] += 1

    def calibration(self) -> Calibration:
        """Platt scaling by Fisher scoring. A label far on the wrong side is taken for noise, and pulls little."""
        counts = self.counts[0]
        rarer = counts.sum(axis=1).min()
        counts = counts * (rarer / (rarer + ENOUGH)) ** 2
        design = np.column_stack([_centres(), np.ones(BINS)])
        signs = np.array([[-1.0], [1.0]])
        prior = np.diag([SLOPE_PRIOR, INTERCEPT_PRIOR])
        fitted = start = np.array(Calibration())
        for _ in range(20):
            right = probability(signs * (design @ fitted))
            believed = counts * right / (right + LABEL_NOISE)
            gradient = design.T @ (believed * signs * (1 - right)).sum(axis=0) - prior @ (fitted - start)
            curvature = (design.T * (believed * right * (1 - right)).sum(axis=0)) @ design + prior
            fitted = fitted + np.linalg.solve(curvature, gradient) / 2
            fitted[0] = np.clip(fitted[0], *SLOPES)
        return Calibration(*fitted.tolist())

    def cut(self, calibration: Calibration, false_positive_cost: float) -> float:
        """The calibrated score that would have cost least, held near log(cost) while errors are few."""
        ham, spam = self.counts.sum(axis=0)
        # Only wanted mail can show that a lower cut is safe.
        lowest = CUT_OFFSETS[0] * ham.sum() / (ham.sum() + ENOUGH_HAM)
        offsets = BIN / 2 * np.arange(math.ceil(2 * lowest / BIN), 2 * CUT_OFFSETS[1] / BIN)
        cuts = math.log(false_positive_cost) + offsets
        # A bin is junked by degrees as it passes the cut, so that no single score decides.
        scores = calibration.slope * _centres() + calibration.intercept
        junked = np.clip(0.5 + (scores - cuts[:, None]) / (4 * BLUR), 0, 1)
        # Tomorrow's spam scores lower than yesterday's, so room above the wanted mail is worth using.
        highest_ham = scores[ham.cumsum().searchsorted(0.999 * ham.sum())]
        expected = np.clip(highest_ham + CLEAR_GAP - math.log(false_positive_cost), lowest, 0)
        straying = CUT_PRIOR * max(false_positive_cost, 1) * (offsets - expected) ** 2
        return float(cuts[np.argmin(junked @ (false_positive_cost * ham - spam) + straying)])


@cache
def _centres() -> NDArray[np.float64]:
    return np.linspace(-REACH, REACH, BINS)
