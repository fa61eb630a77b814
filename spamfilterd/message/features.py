"""Messages to hashed features, a batch at a time. Any Message has features, so nothing here fails."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilterd.message.features_hashing import BUCKET_BITS, BUCKETS, GRAM, find_words, gram_buckets, word_buckets
from spamfilterd.message.record import Message

FEATURE_VERSION = 1
BATCH = 32

_WORD_BYTES = bytes(b if chr(b).isalnum() or b > 127 or b in b"$'" else 32 for b in range(256)).lower()


def _encode(text: str) -> bytes:
    return text.encode("utf-8", "replace")


class View(NamedTuple):
    name: str
    read: Callable[[Message], bytes]
    grams: bool
    from_headers: bool


VIEWS = (
    View("words", lambda m: _encode(f"{m.subject} {m.text[:6000]}").translate(_WORD_BYTES), False, False),
    View("text", lambda m: _encode(f"{m.subject} {m.text[:3000]}")[:3000], True, False),
    View("links", lambda m: _encode(m.links[:600]), True, False),
    View(
        "sender",
        lambda m: _encode(f"{m.sender} {m.reply_to} {m.return_path} {m.agent} {m.list_id}".strip()),
        True,
        True,
    ),
    View("shape", lambda m: _encode(f"{m.header_names} {m.structure} {m.mailer}".strip()), True, True),
)


class Features(NamedTuple):
    """The distinct buckets of each view of each message, end to end."""

    buckets: NDArray[np.uint32]
    sizes: NDArray[np.intp]  # a row a message, a column a view


def featurise(messages: Sequence[Message], use_headers: bool) -> Features:
    parts = []
    for number, view in enumerate(VIEWS):
        if view.from_headers and not use_headers:
            continue
        pieces = [view.read(message) + b" " for message in messages]
        lengths = np.array([len(piece) for piece in pieces])
        bases = ((np.arange(len(pieces)) * len(VIEWS) + number) << BUCKET_BITS | number * 77773).astype(np.uint32)
        if view.grams:
            keys = gram_buckets(b"".join(pieces)) ^ np.repeat(bases, lengths)
            ends = np.cumsum(lengths)
            for back in range(1, GRAM):
                keys[np.maximum(ends - back, ends - lengths)] = 0xFFFFFFFF
        else:
            words = find_words(b"".join(pieces))
            keys = word_buckets(words.hashes) ^ bases[np.searchsorted(np.cumsum(lengths), words.starts, "right")]
        parts.append(keys)
    keys = np.concatenate([*parts, np.array([0xFFFFFFFF], np.uint32)])
    keys.sort()
    keys = keys[:-1][keys[1:] != keys[:-1]]
    bounds = np.searchsorted(keys, np.arange(len(messages) * len(VIEWS) + 1, dtype=np.uint32) << BUCKET_BITS)
    return Features(keys & (BUCKETS - 1), np.diff(bounds).reshape(len(messages), len(VIEWS)))


def batches(messages: Sequence[Message], use_headers: bool) -> Iterator[Features]:
    for start in range(0, len(messages), BATCH):
        yield featurise(messages[start : start + BATCH], use_headers)
