"""TF-IDF and a linear score over hashed features, with NumPy alone. Nothing here fails.

Features are `buckets`, the distinct ones of each view of each row end to end, and `sizes`, a matrix of how many.
A feature's value is its IDF, with each view then brought to the length that `view_weights` gives it.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Buckets = NDArray[np.uint32]
Sizes = NDArray[np.intp]
Floats = NDArray[np.float64]


def inverse_frequencies(containing: NDArray[np.int32], total: int, floor: float) -> NDArray[np.float32]:
    """Smoothed IDF, from the number of documents that hold each feature. An unseen one counts as seen once."""
    by_count = floor + np.log((total + 1) / (np.maximum(np.arange(total + 1), 1) + 1))
    scales: NDArray[np.float32] = by_count.astype(np.float32).take(containing, mode="clip")
    return scales


class Linear:
    """`table` holds weight x IDF and IDF squared as the two halves of a complex number, for one look-up."""

    def __init__(self, table: NDArray[np.complex64], view_weights: Sequence[float], length_floor: float) -> None:
        self.table = table
        self.view_weights = np.array(view_weights)
        self.length_floor = length_floor

    @classmethod
    def scaled(cls, scales: NDArray[np.float32], view_weights: Sequence[float], length_floor: float) -> Self:
        """With these IDFs, and no weights yet."""
        table = np.zeros(len(scales), np.complex64)
        table.imag = (scales * scales).astype(np.float16)
        return cls(table, view_weights, length_floor)

    @property
    def weights(self) -> Floats:
        return self.table.real / np.sqrt(self.table.imag)

    def view_scores(self, buckets: Buckets, sizes: Sizes) -> Floats:
        """A row's score is the sum of its views'."""
        sums = segment_sums(self.table.take(buckets), sizes)
        scores: Floats = sums.real * self.factors(sums.imag)
        return scores

    def values(self, buckets: Buckets, sizes: Sizes) -> Floats:
        """Each feature's TF-IDF value."""
        squares = self.table.imag[buckets]
        return np.sqrt(squares) * self.factors(segment_sums(squares, sizes)).repeat(sizes.ravel())

    def contributions(self, buckets: Buckets, sizes: Sizes) -> Floats:
        """Each feature's part of its row's score."""
        entries = self.table.take(buckets)
        return entries.real * self.factors(segment_sums(entries.imag, sizes)).repeat(sizes.ravel())

    def factors(self, squared_lengths: NDArray[np.float32]) -> Floats:
        """What brings each view to its length."""
        factors: Floats = self.view_weights / np.sqrt(squared_lengths + self.length_floor, dtype=np.float64)
        return factors

    def add(self, buckets: Buckets, steps: Floats) -> None:
        """Adds to the weights of some features."""
        np.add.at(self.table, buckets, (steps * np.sqrt(self.table.imag[buckets])).astype(np.complex64))
        self.round(buckets)

    def round(self, buckets: Buckets | slice = slice(None)) -> None:
        """Rounds weights to the 16 bits that are saved, so that a loaded model goes on exactly as this one."""
        self.table.real[buckets] = self.table.real[buckets].astype(np.float16)

    def packed(self) -> dict[str, NDArray[Any]]:
        """Only the weights that are not 0 and the IDFs that are not the highest, each with a bitmap of where."""
        arrays: dict[str, NDArray[Any]] = {"highest": np.array([self.table.imag.max()])}
        for name, half, usual in (("weights", self.table.real, 0), ("idf", self.table.imag, arrays["highest"][0])):
            kept = half != usual
            arrays |= {f"{name}_at": np.packbits(kept), name: half[kept].astype(np.float16)}
        return arrays

    @classmethod
    def unpacked(cls, arrays: Mapping[str, NDArray[Any]], view_weights: Sequence[float], length_floor: float) -> Self:
        table = np.full(8 * len(arrays["weights_at"]), 1j * arrays["highest"][0], np.complex64)
        for name, half in (("weights", table.real), ("idf", table.imag)):
            half[np.flatnonzero(np.unpackbits(arrays[f"{name}_at"]).view(bool))] = arrays[name]
        return cls(table, view_weights, length_floor)


def segment_sums(values: NDArray[Any], sizes: Sizes) -> NDArray[Any]:
    """The sum of each view's values, in the shape of `sizes`."""
    sums = np.zeros(sizes.shape, values.dtype)
    filled = sizes > 0
    counts = sizes[filled]
    sums[filled] = np.add.reduceat(values, counts.cumsum() - counts)
    return sums
