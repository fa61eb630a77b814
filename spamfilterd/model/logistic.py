"""L2-regularised logistic regression by dual coordinate ascent (Shalev-Shwartz and Zhang, 2013). Nothing here fails.

The weights are a sum of the examples, each times its dual. One step solves for one example's dual with the others
held, so the same step learns a new label at once and, repeated over all the examples, makes a full fit.
"""

from itertools import pairwise
from math import exp, log, log1p

import numpy as np

from spamfilterd.model.linear import Buckets, Floats, Linear, Sizes, segment_sums

_NEGLIGIBLE = 0.02  # a change in a dual, and so about as much in its example's log-odds
_NEWTON_STEPS = 4
_CLOSE = 0.001  # a step of Newton's method so small that the next would not matter


def probability(log_odds: Floats) -> Floats:
    return np.exp(-np.logaddexp(0.0, -log_odds))


def solve_dual(margin: float, squared_length: float, strength: float) -> float:
    """Solves dual = strength * probability(-(margin + dual * squared_length)); `strength` is scikit-learn's C."""
    reach = strength * squared_length
    if not reach or margin > 30:
        return 0.0
    # Newton's method on the log-odds of dual / strength, from just above the root.
    odds, room = -margin, 1 - margin + log1p(reach)
    if (bound := log((room if room > 1 else 1) / reach)) < odds:
        odds = bound
    for _ in range(_NEWTON_STEPS):
        share = 1 / (1 + exp(-odds))
        step = (odds + margin + reach * share) / (1 + reach * share * (1 - share))
        odds -= step
        if -_CLOSE < step < _CLOSE:
            break
    return strength / (1 + exp(-odds))


class Row:
    """One example in several regressions at once, each of which has its own views."""

    __slots__ = ("buckets", "duals", "experts", "factors", "lengths", "sizes", "starts")

    def __init__(
        self, buckets: Buckets, starts: Sizes, sizes: Sizes, experts: Sizes, factors: Floats, lengths: list[float]
    ) -> None:
        """`starts`, `sizes`, `experts` and `factors` have an entry for each view that is not empty."""
        self.buckets, self.starts, self.sizes, self.experts, self.factors = buckets, starts, sizes, experts, factors
        self.lengths = lengths  # squared, for each regression
        self.duals = [0.0] * len(lengths)

    def step(self, linear: Linear, sign: int, strength: float) -> list[float]:
        """Returns what each regression scores the example without its own part. A strength of 0 takes it out."""
        table, places = linear.table, self.buckets.astype(np.intp)
        entries = table.take(places)
        weights = entries.real
        dots = np.add.reduceat(weights, self.starts) * self.factors
        scores: list[float] = np.bincount(self.experts, dots, len(self.duals)).tolist()
        duals, changes = [], []
        for number, (old, length) in enumerate(zip(self.duals, self.lengths, strict=True)):
            scores[number] -= sign * old * length
            duals.append(new := solve_dual(sign * scores[number], length, strength))
            changes.append(sign * (new - old))
        if max(map(abs, changes)) > _NEGLIGIBLE:
            steps = (np.array(changes).take(self.experts) * self.factors).astype(np.float32).repeat(self.sizes)
            steps *= entries.imag
            weights += steps
            table[places] = entries
            self.duals = duals
        return scores


def rows(linear: Linear, buckets: Buckets, sizes: Sizes, experts: Sizes, count: int) -> list[Row]:
    """`experts` gives each view's regression, in order. Views from the first with `count` or more are left out."""
    squares = segment_sums(linear.table.take(buckets), sizes).imag
    factors = linear.factors(squares)
    views = int(experts.searchsorted(count))
    lengths = ((squares * factors * factors) @ np.equal.outer(experts, np.arange(count))).tolist()
    ends = sizes.cumsum().reshape(sizes.shape)
    firsts = ends[:, :1] - sizes[:, :1]
    filled = (sizes > 0) & (np.arange(sizes.shape[1]) < views)
    starts, counts, scales = (ends - sizes - firsts)[filled], sizes[filled], factors[filled]
    owners = experts.take(filled.nonzero()[1])
    spans = zip(firsts[:, 0].tolist(), ends[:, views - 1].tolist(), strict=True)
    places = pairwise([0, *filled.sum(axis=1).cumsum().tolist()])
    return [
        Row(buckets[start:end], starts[a:b], counts[a:b], owners[a:b], scales[a:b], length)
        for (start, end), (a, b), length in zip(spans, places, lengths, strict=True)
    ]
