"""L2-regularised logistic regression by dual coordinate ascent (Shalev-Shwartz and Zhang, 2013). Nothing here fails.

The weights are a sum of the examples, each times its dual. One step solves for one example's dual with the others
held, so the same step learns a new label at once and, repeated over all the examples, makes a full fit.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spamfilterd.model.linear import Buckets, Floats, Linear, Sizes, segment_sums

_NEGLIGIBLE = 0.02  # a change in a dual, and so about as much in its example's log-odds
_NEWTON_STEPS = 4


def probability(log_odds: ArrayLike) -> NDArray[np.float64]:
    return np.exp(-np.logaddexp(0.0, np.negative(log_odds)), dtype=np.float64)


def solve_dual(margin: float, squared_length: float, strength: float) -> float:
    """Solves dual = strength * probability(-(margin + dual * squared_length)); `strength` is scikit-learn's C."""
    reach = strength * squared_length
    if not reach:
        return 0.0
    # Newton's method on the log-odds of dual / strength, from just above the root.
    odds = min(-margin, math.log(max(1 - margin + math.log1p(reach), 1) / reach))
    if odds < -30:
        return 0.0
    for _ in range(_NEWTON_STEPS):
        share = 1 / (1 + math.exp(-odds))
        odds -= (odds + margin + reach * share) / (1 + reach * share * (1 - share))
    return strength / (1 + math.exp(-odds))


class Row:
    """One example in several regressions at once, each of which has its own views."""

    __slots__ = ("buckets", "duals", "experts", "factors", "lengths", "sizes", "starts")

    def __init__(self, buckets: Buckets, sizes: Sizes, experts: Sizes, factors: Floats, lengths: list[float]) -> None:
        filled = sizes.nonzero()[0]
        self.buckets = buckets
        self.sizes, self.experts, self.factors = sizes[filled], experts[filled], factors[filled]
        self.starts = self.sizes.cumsum() - self.sizes
        self.lengths = lengths  # squared, for each regression
        self.duals = [0.0] * len(lengths)

    def margins(self, linear: Linear, sign: int) -> list[float]:
        """How far each regression would have this example on the side of `sign` without the example's own part."""
        dots = np.add.reduceat(linear.table.take(self.buckets).real, self.starts) * self.factors
        scores = np.bincount(self.experts, dots, len(self.duals)).tolist()
        return [sign * s - dual * length for s, dual, length in zip(scores, self.duals, self.lengths, strict=True)]

    def step(self, linear: Linear, sign: int, margins: Sequence[float], strength: float) -> None:
        """Takes what `margins` gave. A strength of 0 takes the example out of the fit."""
        duals = [solve_dual(margin, length, strength) for margin, length in zip(margins, self.lengths, strict=True)]
        changes = [sign * (new - old) for new, old in zip(duals, self.duals, strict=True)]
        if max(map(abs, changes)) > _NEGLIGIBLE:
            entries = linear.table.take(self.buckets)
            by_view = (np.array(changes)[self.experts] * self.factors).astype(np.float32)
            entries.real += entries.imag * by_view.repeat(self.sizes)
            linear.table.put(self.buckets, entries)
            self.duals = duals


def rows(linear: Linear, buckets: Buckets, sizes: Sizes, experts: Sizes, count: int) -> list[Row]:
    """`experts` gives each view's regression, in order. Views from the first with `count` or more are left out."""
    squares = segment_sums(linear.table.take(buckets), sizes).imag
    factors = linear.factors(squares)
    views = int(experts.searchsorted(count))
    lengths = ((squares * factors * factors) @ np.equal.outer(experts, np.arange(count))).tolist()
    totals = sizes.sum(axis=1)
    starts = totals.cumsum() - totals
    spans = zip(starts.tolist(), (starts + sizes[:, :views].sum(axis=1)).tolist(), strict=True)
    return [Row(buckets[a:b], sizes[n, :views], experts, factors[n], lengths[n]) for n, (a, b) in enumerate(spans)]
