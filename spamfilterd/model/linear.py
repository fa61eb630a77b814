"""TF-IDF and a linear score over hashed features, with NumPy alone."""

import numpy as np
from numpy.typing import NDArray


class Linear:
    def __init__(self, weights: NDArray[np.float32], idf: NDArray[np.float32]) -> None:
        self.weights, self.idf = weights, idf

    def values(self, buckets: NDArray[np.uint32], sizes: NDArray[np.intp]) -> NDArray[np.float32]:
        idf = self.idf.take(buckets).astype(np.float32)
        flat = sizes.ravel()[sizes.ravel() > 0]
        if not len(flat):
            return idf
        norms = np.sqrt(np.add.reduceat(idf * idf, np.cumsum(flat) - flat))
        return idf / np.repeat(norms, flat)

    def scores(self, buckets: NDArray[np.uint32], sizes: NDArray[np.intp]) -> NDArray[np.float64]:
        rows = np.repeat(np.arange(len(sizes)), sizes.sum(axis=1))
        return np.bincount(rows, self.values(buckets, sizes) * self.weights.take(buckets), len(sizes)).astype(float)
