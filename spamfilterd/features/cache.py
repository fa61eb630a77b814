"""Keeps features for a replay, which would otherwise extract them to score, to learn, and again in every fit.

It gives exactly what `featurise` gives, and fails only as that does.
"""

from collections.abc import Sequence

import numpy as np

from spamfilterd.features.extract import Features, featurise
from spamfilterd.message.record import Message

SIZE_LIMIT = 200 << 20  # bytes


class FeatureCache:
    """Holds the latest batch, and the earliest messages up to the limit, since those are in the most fits."""

    def __init__(self, use_headers: bool, limit: int = SIZE_LIMIT) -> None:
        self._use_headers, self._room = use_headers, limit
        # By id. Each entry holds its message, so that the id is not given to another.
        self._kept: dict[int, tuple[Message, Features]] = {}
        self._latest: dict[int, tuple[Message, Features]] = {}

    def add(self, messages: Sequence[Message]) -> None:
        """Takes at most BATCH messages."""
        buckets, sizes, sources = featurise(messages, self._use_headers)
        pieces = np.split(buckets, sizes.sum(axis=1).cumsum()[:-1])
        self._latest = {
            id(message): (message, Features(pieces[row], sizes[row : row + 1], sources[row : row + 1]))
            for row, message in enumerate(messages)
        }
        self._room -= buckets.nbytes
        if self._room >= 0:
            self._kept |= self._latest

    def featurise(self, messages: Sequence[Message], use_headers: bool) -> Features:
        known = [entry[1] for each in messages if (entry := self._kept.get(id(each)) or self._latest.get(id(each)))]
        if len(known) < len(messages) or use_headers != self._use_headers:
            return featurise(messages, use_headers)
        if len(known) == 1:
            return known[0]
        buckets, sizes, sources = zip(*known, strict=True)
        return Features(np.concatenate(buckets), np.concatenate(sizes), [source for (source,) in sources])
