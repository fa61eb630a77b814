"""Hashes the 4-grams or the words of many byte strings at once. Knows nothing of mail, and cannot fail."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

BUCKET_BITS = 20
BUCKETS = 1 << BUCKET_BITS
GRAM = 4

_GOLDEN_32 = np.uint32(0x9E3779B1)
_GOLDEN_64 = np.uint64(0x9E3779B97F4A7C15)
_MIXER_64 = np.uint64(0xC2B2AE3D27D4EB4F)
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_SPACE = ord(" ")


class Words(NamedTuple):
    starts: NDArray[np.intp]
    ends: NDArray[np.intp]
    hashes: NDArray[np.uint64]


def gram_buckets(data: bytes) -> NDArray[np.uint32]:
    """The bucket of the 4-gram that starts at each byte; the last three run into padding."""
    grams: NDArray[np.uint32] = np.ndarray(len(data), "<u4", data + bytes(GRAM), strides=(1,))
    buckets = grams * _GOLDEN_32
    buckets >>= 32 - BUCKET_BITS
    return buckets


def find_words(data: bytes) -> Words:
    """The runs of bytes above the space. A word is known by its length and its first and last eight bytes."""
    padded = b" " + data + bytes(8)
    inside = np.frombuffer(padded, np.uint8) > _SPACE
    edges = np.flatnonzero(inside[1:] != inside[:-1])
    starts, ends = edges[::2], edges[1::2]
    lengths = ends - starts
    kept = np.minimum(lengths, 8)
    eights: NDArray[np.uint64] = np.ndarray(len(data) + 1, "<u8", padded, offset=1, strides=(1,))
    mask = _LOW_BYTES.take(kept)
    hashes = (eights[starts] & mask) * _GOLDEN_64
    hashes ^= hashes >> 32
    hashes += (eights[ends - kept] & mask) + lengths.view(np.uint64)
    hashes *= _MIXER_64
    return Words(starts, ends, hashes)


def word_buckets(hashes: NDArray[np.uint64]) -> NDArray[np.uint32]:
    return (hashes >> 64 - BUCKET_BITS).astype(np.uint32)


def pair_buckets(hashes: NDArray[np.uint64]) -> NDArray[np.uint32]:
    """The bucket of each word with the next."""
    return word_buckets(hashes[:-1] * _GOLDEN_64 + hashes[1:])
