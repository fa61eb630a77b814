"""TF-IDF and a linear score over hashed features, with NumPy alone. Nothing here fails.

Features are `buckets`, the distinct ones of each view of each row end to end, and `sizes`, a matrix of how many.
A feature's value is its scale, with each view then brought to the length that `view_weights` gives it.
"""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Buckets = NDArray[np.uint32]
Sizes = NDArray[np.intp]
Floats = NDArray[np.float64]

LENGTH_FLOOR = 100.0  # added to a view's squared length, so that one or two features cannot carry a whole view
RATIO_SMOOTHING = 50.0  # documents
RATIO_POWER = 1.5


def inverse_frequencies(containing: NDArray[np.int32], total: int) -> NDArray[np.float32]:
    """Smoothed IDF, from the number of documents that hold each feature."""
    return 1 + np.log((total + 1) / (containing + 1), dtype=np.float32)


def leanings(in_ham: NDArray[np.int32], in_spam: NDArray[np.int32], ham: int, spam: int) -> NDArray[np.float32]:
    """A factor from 1 up for features that lean to one class: the log-count ratio of Wang and Manning (2012)."""
    share = (spam + 1) / (ham + spam + 2)
    ratios = (in_spam / share + RATIO_SMOOTHING) / (in_ham / (1 - share) + RATIO_SMOOTHING)
    factors: NDArray[np.float32] = (1 + np.abs(np.log(ratios, dtype=np.float32))) ** RATIO_POWER
    return factors


class Linear:
    """`table` holds weight x scale and scale squared as the two halves of a complex number, for one look-up."""

    def __init__(self, table: NDArray[np.complex64], view_weights: Sequence[float]) -> None:
        self.table = table
        self.view_weights = np.array(view_weights)

    @classmethod
    def scaled(cls, scales: NDArray[np.float32], view_weights: Sequence[float]) -> Self:
        """With these scales, and no weights yet."""
        table = np.zeros(len(scales), np.complex64)
        table.imag = scales * scales
        return cls(table, view_weights)

    @property
    def scales(self) -> NDArray[np.float32]:
        return np.sqrt(self.table.imag)

    @property
    def weights(self) -> NDArray[np.float32]:
        return self.table.real / self.scales

    def view_scores(self, buckets: Buckets, sizes: Sizes) -> Floats:
        """A row's score is the sum of its views'. Buckets past the table's end are for views without weight."""
        sums = segment_sums(self.table.take(buckets, mode="clip"), sizes)
        scores: Floats = sums.real * self._factors(sums.imag)
        return scores

    def values(self, buckets: Buckets, sizes: Sizes) -> Floats:
        """Each feature's TF-IDF value."""
        squares = self.table.imag[buckets]
        return np.sqrt(squares) * self._factors(segment_sums(squares, sizes)).repeat(sizes.ravel())

    def contributions(self, buckets: Buckets, sizes: Sizes) -> Floats:
        """Each feature's part of its row's score."""
        entries = self.table.take(buckets, mode="clip")
        return entries.real * self._factors(segment_sums(entries.imag, sizes)).repeat(sizes.ravel())

    def add(self, buckets: Buckets, steps: Floats) -> None:
        """Adds to the weights of some features."""
        np.add.at(self.table, buckets, (steps * np.sqrt(self.table.imag[buckets])).astype(np.complex64))

    def _factors(self, squared_lengths: NDArray[np.float32]) -> Floats:
        factors: Floats = self.view_weights / np.sqrt(squared_lengths + LENGTH_FLOOR, dtype=np.float64)
        return factors


def segment_sums(values: NDArray[Any], sizes: Sizes) -> NDArray[Any]:
    """The sum of each view's values, in the shape of `sizes`."""
    sums = np.zeros(sizes.shape, values.dtype)
    filled = sizes > 0
    counts = sizes[filled]
    sums[filled] = np.add.reduceat(values, counts.cumsum() - counts)
    return sums
