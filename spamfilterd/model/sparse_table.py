"""A table of weights as it is saved, which can be scored with as it lies in the file. Nothing here fails.

A bitmap says which buckets have an entry of their own. All others share the first: no weight, and the highest IDF.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spamfilterd.model.arrayfile import release

Table = NDArray[np.complex64]

IDF_STEP = 0.05  # an IDF is a whole number of these, so that it fits a byte
_SQUARED_IDFS = (1j * (IDF_STEP * np.arange(256)) ** 2).astype(np.complex64)


def rounded_idfs(idfs: NDArray[np.float64]) -> Table:
    """Entries with the nearest IDFs that can be saved, and no weight."""
    return _SQUARED_IDFS.take(np.rint(idfs / IDF_STEP).astype(np.intp), mode="clip")


class SparseTable:
    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self._bitmap, self._weights, self._idfs = arrays["bitmap"], arrays["weights"], arrays["idfs"]

    @classmethod
    def of(cls, table: Table) -> Self:
        usual = np.complex64(1j * table.imag.max())
        kept = table != usual
        return cls._holding(np.packbits(kept, bitorder="little"), np.append(usual, table.compress(kept)))

    @classmethod
    def blank(cls, size: int, idf: float) -> Self:
        return cls._holding(np.zeros(size // 8, np.uint8), rounded_idfs(np.array([idf])))

    @classmethod
    def _holding(cls, bitmap: NDArray[np.uint8], entries: Table) -> Self:
        idfs = np.rint(np.sqrt(entries.imag) / IDF_STEP).astype(np.uint8)
        return cls({"bitmap": bitmap.view("<u8"), "weights": entries.real.astype(np.float16), "idfs": idfs})

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"bitmap": self._bitmap, "weights": self._weights, "idfs": self._idfs}

    def release(self) -> None:
        """Gives back its memory until it is next read, if it is from a file."""
        release(self._bitmap)
        self.__dict__.pop("_entries_before", None)

    @cached_property
    def _entries_before(self) -> NDArray[np.uint32]:
        """For each word of the bitmap."""
        counts = np.bitwise_count(self._bitmap)
        before: NDArray[np.uint32] = counts.cumsum(dtype=np.uint32) - counts
        return before

    def take(self, buckets: NDArray[np.uint32]) -> Table:
        words = (buckets >> 6).astype(np.intp)
        bits = self._bitmap.take(words) << (~buckets & 63)  # the bucket's own bit on top, and those before it below
        places = (self._entries_before.take(words) + np.bitwise_count(bits)) * (bits >> 63).view(np.intp)
        entries: Table = _SQUARED_IDFS.take(self._idfs.take(places))
        entries.real = self._weights.take(places)
        return entries

    def expanded(self) -> Table:
        entries = _SQUARED_IDFS.take(self._idfs)
        entries.real = self._weights
        kept = np.unpackbits(self._bitmap.view(np.uint8), bitorder="little").view(bool)
        table = np.full(len(kept), entries[0])
        table[kept.nonzero()[0]] = entries[1:]
        return table
