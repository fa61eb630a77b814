"""TF-IDF and a linear score over hashed features, with NumPy alone. Nothing here fails.

Features are `buckets`, the distinct ones of each view of each row end to end, and `sizes`, a matrix of how many.
A feature's value is its IDF, with each view then brought to the length that `view_weights` gives it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamfilterd.model.sparse_table import SparseTable, Table, rounded_idfs

Buckets = NDArray[np.uint32]
Sizes = NDArray[np.intp]
Floats = NDArray[np.float64]


def unweighted_table(containing: NDArray[np.int32], total: int, floor: float) -> Table:
    """With smoothed IDFs, from the number of documents that hold each feature. An unseen one counts as seen once."""
    by_count = floor + np.log((total + 1) / (np.maximum(np.arange(total + 1), 1) + 1))
    return rounded_idfs(by_count).take(containing, mode="clip")


class Linear:
    """An entry of the table holds weight x IDF and IDF squared as the two halves of a complex number, for one look-up.

    A sparse table stays so until it is changed or `expand` is called.
    """

    def __init__(self, table: Table | SparseTable, view_weights: Sequence[float], length_floor: float) -> None:
        self._table = table
        self.view_weights = np.array(view_weights)
        self.length_floor = length_floor

    @property
    def is_sparse(self) -> bool:
        return isinstance(self._table, SparseTable)

    def expand(self) -> Table:
        """A full table takes eight bytes a bucket, and is several times as quick to read."""
        if isinstance(self._table, SparseTable):
            self._table = self._table.expanded()
        return self._table

    @property
    def table(self) -> Table:
        return self.expand()

    def take(self, buckets: Buckets) -> Table:
        return self._table.take(buckets)

    @property
    def weights(self) -> Floats:
        return self.table.real / np.sqrt(self.table.imag)

    def view_scores(self, buckets: Buckets, sizes: Sizes) -> Floats:
        """A row's score is the sum of its views'."""
        sums = segment_sums(self.take(buckets), sizes)
        scores: Floats = sums.real * self.factors(sums.imag)
        return scores

    def values(self, buckets: Buckets, sizes: Sizes) -> Floats:
        """Each feature's TF-IDF value."""
        squares = self.take(buckets).imag
        return np.sqrt(squares) * self.factors(segment_sums(squares, sizes)).repeat(sizes.ravel())

    def contributions(self, buckets: Buckets, sizes: Sizes) -> Floats:
        """Each feature's part of its row's score."""
        entries = self.take(buckets)
        return entries.real * self.factors(segment_sums(entries.imag, sizes)).repeat(sizes.ravel())

    def factors(self, squared_lengths: NDArray[np.float32]) -> Floats:
        """What brings each view to its length."""
        factors: Floats = self.view_weights / np.sqrt(squared_lengths + self.length_floor, dtype=np.float64)
        return factors

    def add(self, buckets: Buckets, steps: Floats) -> None:
        """Adds to the weights of some features."""
        np.add.at(self.table, buckets, (steps * np.sqrt(self.table.imag[buckets])).astype(np.complex64))
        self.round(buckets)

    def round(self, buckets: Buckets | None = None) -> None:
        """Rounds weights to the 16 bits that are saved, so that a loaded model goes on exactly as this one."""
        weights = self.table.real
        places = (weights != 0).nonzero()[0] if buckets is None else buckets.astype(np.intp)
        weights[places] = weights[places].astype(np.float16)

    def sparse(self) -> SparseTable:
        return self._table if isinstance(self._table, SparseTable) else SparseTable.of(self._table)


def segment_sums(values: NDArray[Any], sizes: Sizes) -> NDArray[Any]:
    """The sum of each view's values, in the shape of `sizes`."""
    sums = np.zeros(sizes.size, values.dtype)
    filled = sizes.ravel().nonzero()[0]
    counts = sizes.take(filled)
    sums[filled] = np.add.reduceat(values, np.add.accumulate(counts) - counts)
    return sums.reshape(sizes.shape)
