"""Messages to hashed features, a batch at a time. Any Message has features, so nothing here fails.

Each feature is packed into a 32-bit key of message, view, expert and hash, so that one sort groups them and finds
the repeats. The low bits of a key are its bucket: each expert has a range of its own.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilterd.message.features_hashing import GRAM, HASH_BITS, hash_grams, hash_runs, hash_words
from spamfilterd.message.features_views import BODY_EXPERTS, EXPERTS, MEMORY, VIEWS
from spamfilterd.message.record import Message

EXPERT_BUCKETS = 1 << HASH_BITS
BUCKETS = len(EXPERTS) * EXPERT_BUCKETS
BATCH = 64  # messages; the keys have room for 300

_BUCKET_BITS = (BUCKETS - 1).bit_length()
_NO_KEY = np.array([0xFFFFFFFF], np.uint32)


class Features(NamedTuple):
    buckets: NDArray[np.uint32]  # the distinct buckets of each view of each message, end to end
    sizes: NDArray[np.intp]  # how many there are: a row a message, a column a view


def view_salt(number: int) -> int:
    """What turns a hash into a bucket by exclusive or: the same piece of text differs from view to view."""
    return VIEWS[number].expert << HASH_BITS | number * 0x9E37 % EXPERT_BUCKETS


def featurise(messages: Sequence[Message], use_headers: bool) -> Features:
    """For at most BATCH messages."""
    keys = np.concatenate([_gram_keys(messages, use_headers), _word_keys(messages, use_headers), _NO_KEY])
    keys.sort()
    keys = keys[:-1].compress(keys[1:] != keys[:-1])
    bounds = keys.searchsorted(np.arange(len(messages) * len(VIEWS) + 1, dtype=np.uint32) << _BUCKET_BITS)
    keys &= (1 << _BUCKET_BITS) - 1
    return Features(keys, (bounds[1:] - bounds[:-1]).reshape(len(messages), len(VIEWS)))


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
    return hash_runs(words.hashes, prefixes, prefixes >> HASH_BITS & len(EXPERTS) - 1 == MEMORY) ^ prefixes


def _read(
    messages: Sequence[Message], use_headers: bool, grams: bool
) -> tuple[bytes, NDArray[np.intp], NDArray[np.uint32]]:
    """The pieces joined, each followed by a space; their lengths with it; and the high bits of their keys."""
    numbers, prefixes = _layout(use_headers, grams)
    readers = [VIEWS[number].read for number in numbers]
    pieces = [read(message) for message in messages for read in readers]
    lengths = np.fromiter(map(len, pieces), np.intp, len(pieces)) + 1
    return b" ".join([*pieces, b""]), lengths, prefixes[: len(pieces)]


@cache
def _layout(use_headers: bool, grams: bool) -> tuple[list[int], NDArray[np.uint32]]:
    numbers = [
        n for n, view in enumerate(VIEWS) if view.grams == grams and (use_headers or view.expert in BODY_EXPERTS)
    ]
    prefixes = [(row * len(VIEWS) + n) << _BUCKET_BITS | view_salt(n) for row in range(BATCH) for n in numbers]
    return numbers, np.array(prefixes, np.uint32)
