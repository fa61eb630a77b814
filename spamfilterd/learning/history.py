"""What the user has had from each sender, and of each kind of mail. Nothing here fails."""

import math
import zlib
from collections import Counter
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spamfilterd.features.facts import Source
from spamfilterd.learning import tuning


def key_of(name: str) -> int:
    return zlib.crc32(name.encode("utf-8", "replace"))


class History:
    def __init__(self) -> None:
        self.wanted: dict[int, int] = {}  # how many messages, by the key of their account
        self.junked: set[int] = set()  # the keys of accounts that have sent spam
        self.unwanted: set[int] = set()  # the keys of mailings that the user has junked
        self.kinds: Counter[str] = Counter()  # wanted messages

    def add(self, source: Source, spam: bool) -> None:
        if not spam:
            self.kinds[source.kind] += 1
        if source.account and spam:
            self.junked.add(key_of(source.account))
        elif source.account:
            key = key_of(source.account)
            self.wanted[key] = self.wanted.get(key, 0) + 1

    def acquaintance(self, source: Source) -> float:
        """Grows from 0 with the wanted mail from this sender, unless spam has come from there too."""
        key = key_of(source.account)
        return 0.0 if key in self.junked else math.log1p(self.wanted.get(key, 0))

    def familiarity(self, source: Source) -> float:
        """From 0 to 1. Experts that have seen spam of a kind and none of its wanted mail take all of it for spam.

        They never learn from a mailing that the user has junked, so they have no say on what else comes with it,
        until its sender turns out to send real spam.
        """
        if self.is_unwanted(source) and key_of(source.account) not in self.junked:
            return 0.0
        seen = self.kinds[source.kind] + tuning.HAM_CREDIT
        return seen / (seen + tuning.FAMILIAR)

    def is_unwanted(self, source: Source) -> bool:
        return bool(self.unwanted and source.mailing) and key_of(source.mailing) in self.unwanted

    def packed(self) -> dict[str, NDArray[Any]]:
        return {
            "wanted": np.array([list(self.wanted), list(self.wanted.values())], np.uint32),
            "junked": np.array(sorted(self.junked), np.uint32),
            "unwanted": np.array(sorted(self.unwanted), np.uint32),
        }

    @classmethod
    def unpacked(cls, arrays: Mapping[str, NDArray[Any]], kinds: Mapping[str, int]) -> Self:
        history = cls()
        history.wanted = dict(zip(*arrays["wanted"].tolist(), strict=True))
        history.junked, history.unwanted = set(arrays["junked"].tolist()), set(arrays["unwanted"].tolist())
        history.kinds.update(kinds)
        return history
