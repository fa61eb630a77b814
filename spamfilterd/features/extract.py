"""Messages to hashed features, a batch at a time. Only a damaged list of domains makes it fail.

Each feature is packed into a 32-bit key of message, view, range and hash, so that one sort groups them and finds
the repeats. The low bits of a key are its bucket.
"""

import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilterd.features.facts import Source, contexts, facts, source
from spamfilterd.features.hashing import GRAM, HASH_BITS, hash_grams, hash_runs, hash_words
from spamfilterd.features.views import BODY_EXPERTS, FACT_VIEW, MEMORY, RANGES, VIEWS, encode
from spamfilterd.message.record import Message

RANGE_SIZE = 1 << HASH_BITS
BUCKETS = (max(RANGES) + 1) * RANGE_SIZE
BATCH = 64  # messages; the keys have room for 290

_BUCKET_BITS = (BUCKETS - 1).bit_length()
_NO_KEY = np.array([0xFFFFFFFF], np.uint32)


class Features(NamedTuple):
    buckets: NDArray[np.uint32]  # the distinct buckets of each view of each message, end to end
    sizes: NDArray[np.intp]  # how many there are: a row a message, a column a view
    sources: list[Source]

    def of_row(self, number: int) -> Features:
        start, size = self.sizes[:number].sum(), self.sizes[number].sum()
        return Features(self.buckets[start : start + size], self.sizes[number : number + 1], [self.sources[number]])

    def of_view(self, number: int) -> tuple[NDArray[np.uint32], NDArray[np.intp]]:
        """The buckets and sizes of one view alone."""
        sizes = self.sizes[:, number]
        starts = self.sizes.cumsum()[number :: len(VIEWS)] - sizes
        spans = zip(starts.tolist(), sizes.tolist(), strict=True)
        return np.concatenate([self.buckets[start : start + size] for start, size in spans]), sizes[:, None]


Featuriser = Callable[[Sequence[Message], bool], Features]


def view_salt(number: int) -> int:
    """What turns a hash into a bucket by exclusive or: the same piece of text differs from view to view."""
    return RANGES[VIEWS[number].expert] << HASH_BITS | number * 0x9E37 % RANGE_SIZE


def featurise(messages: Sequence[Message], use_headers: bool) -> Features:
    """For at most BATCH messages."""
    sources = [source(message, use_headers) for message in messages]
    texts = _gram_keys(messages, use_headers), _word_keys(messages, use_headers)
    keys = np.concatenate([*texts, _fact_keys(messages, sources), _NO_KEY])
    keys.sort()
    keys = keys[:-1].compress(keys[1:] != keys[:-1])
    bounds = keys.searchsorted(np.arange(len(messages) * len(VIEWS) + 1, dtype=np.uint32) << _BUCKET_BITS)
    keys &= (1 << _BUCKET_BITS) - 1
    return Features(keys, (bounds[1:] - bounds[:-1]).reshape(len(messages), len(VIEWS)), sources)


def batches(messages: Sequence[Message], use_headers: bool) -> Iterator[Features]:
    for start in range(0, len(messages), BATCH):
        yield featurise(messages[start : start + BATCH], use_headers)


def _gram_keys(messages: Sequence[Message], use_headers: bool) -> NDArray[np.uint32]:
    data, lengths, prefixes = _read(messages, use_headers, grams=True)
    keys = hash_grams(data)
    keys ^= prefixes.repeat(lengths)
    # Drops the grams that run into the next piece. Behind a short piece this reaches only keys dropped anyway.
    keys.put((lengths.cumsum()[:, None] - np.arange(1, GRAM)).ravel(), _NO_KEY, mode="clip")
    return keys


def _word_keys(messages: Sequence[Message], use_headers: bool) -> NDArray[np.uint32]:
    data, lengths, prefixes = _read(messages, use_headers, grams=False)
    words = hash_words(data)
    counts = words.starts.searchsorted(lengths.cumsum())
    counts[1:] -= counts[:-1].copy()
    prefixes = prefixes.repeat(counts)
    return hash_runs(words.hashes, prefixes, prefixes >> HASH_BITS & max(RANGES) == RANGES[MEMORY]) ^ prefixes


def _fact_keys(messages: Sequence[Message], sources: Sequence[Source]) -> NDArray[np.uint32]:
    keys: list[int] = []
    for row, (message, origin) in enumerate(zip(messages, sources, strict=True)):
        if found := facts(message, origin):
            prefix = row * len(VIEWS) + FACT_VIEW << _BUCKET_BITS
            keys += fact_buckets(found, contexts(message, origin.group, found), prefix)
    return np.array(keys, np.uint32)


def fact_buckets(found: Sequence[str], within: Sequence[str], prefix: int = 0) -> list[int]:
    """A fact counts alone and, unless it names a domain, once more in each context. `prefix` gives the high bits."""
    salt, salts = prefix | view_salt(FACT_VIEW), list(map(_hash, within))
    alone = [_hash(fact) ^ salt for fact in found]
    return alone + [key ^ each for key, fact in zip(alone, found, strict=True) if "." not in fact for each in salts]


@lru_cache(maxsize=1024)
def _hash(name: str) -> int:
    return zlib.crc32(encode(name)) % RANGE_SIZE


def _read(
    messages: Sequence[Message], use_headers: bool, grams: bool
) -> tuple[bytes, NDArray[np.intp], NDArray[np.uint32]]:
    """The pieces joined, each followed by a space; their lengths with it; and the high bits of their keys."""
    numbers, prefixes = _layout(use_headers, grams)
    readers = [read for number in numbers if (read := VIEWS[number].read)]
    pieces = [read(message) for message in messages for read in readers]
    lengths = np.fromiter(map(len, pieces), np.intp, len(pieces)) + 1
    return b" ".join([*pieces, b""]), lengths, prefixes[: len(pieces)]


@cache
def _layout(use_headers: bool, grams: bool) -> tuple[list[int], NDArray[np.uint32]]:
    numbers = [
        number
        for number, view in enumerate(VIEWS)
        if view.read and view.grams == grams and (use_headers or view.expert in BODY_EXPERTS)
    ]
    prefixes = [(row * len(VIEWS) + n) << _BUCKET_BITS | view_salt(n) for row in range(BATCH) for n in numbers]
    return numbers, np.array(prefixes, np.uint32)
