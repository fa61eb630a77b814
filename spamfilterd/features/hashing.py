"""Hashes the 4-grams or the words of many byte strings at once. Knows nothing of mail, and cannot fail."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

HASH_BITS = 18
GRAM = 4

_GOLDEN_32 = np.uint32(0x9E3779B1)
_GOLDEN_64 = np.uint64(0x9E3779B97F4A7C15)
_MIXER_64 = np.uint64(0xC2B2AE3D27D4EB4F)
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_SPACE = ord(" ")


class Words(NamedTuple):
    starts: NDArray[np.intp]
    ends: NDArray[np.intp]
    hashes: NDArray[np.uint32]


def hash_grams(data: bytes) -> NDArray[np.uint32]:
    """The hash of the 4-gram that starts at each byte; the last three run into padding."""
    grams: NDArray[np.uint32] = np.ndarray(len(data), "<u4", data + bytes(GRAM), strides=(1,))
    hashes = grams * _GOLDEN_32
    hashes >>= 32 - HASH_BITS
    return hashes


def hash_words(data: bytes) -> Words:
    """The runs of bytes above the space. A word is known by its length and its first eight bytes."""
    padded = b" " + data + bytes(8)
    inside = np.frombuffer(padded, np.uint8) > _SPACE
    edges = (inside[1:] != inside[:-1]).nonzero()[0]
    starts, ends = edges[::2], edges[1::2]
    lengths = ends - starts
    eights: NDArray[np.uint64] = np.ndarray(len(data) + 1, "<u8", padded, offset=1, strides=(1,))
    hashes = eights[starts]
    hashes &= _LOW_BYTES.take(lengths, mode="clip")
    hashes *= _GOLDEN_64
    hashes += lengths.view(np.uint64)
    hashes ^= hashes >> 32
    hashes *= _MIXER_64
    hashes >>= 64 - HASH_BITS
    return Words(starts, ends, hashes.astype(np.uint32))


def hash_runs(hashes: NDArray[np.uint32], pieces: NDArray[np.uint32], wanted: NDArray[np.bool_]) -> NDArray[np.uint32]:
    """Where `wanted`, each word's hash mixed with those of the two before it in the same piece."""
    follows = wanted[1:] & (pieces[1:] == pieces[:-1])
    runs = hashes.copy()
    for _ in range(2):
        runs[1:] = hashes[1:] ^ (runs[:-1] * _GOLDEN_32 >> 32 - HASH_BITS) * follows
    return runs
