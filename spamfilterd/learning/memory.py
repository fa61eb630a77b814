"""Weights that hold one message, and mail very like it, on one side of the cut. Nothing here fails.

They lie in a range of buckets that is never fitted, so they teach nothing about other mail.
"""

import numpy as np

from spamfilterd.features.extract import RANGE_SIZE, Features
from spamfilterd.features.views import MEMORY, MEMORY_VIEW, RANGES, VIEW_EXPERTS, WORD_VIEW
from spamfilterd.learning import tuning
from spamfilterd.learning.history import History, key_of
from spamfilterd.learning.starter import Starter
from spamfilterd.model.linear import Buckets, Floats, Linear


def remember_text(own: Linear, features: Features, view_weights: Floats, change: float) -> None:
    """Changes the score of one message and its near copies, by its rarest runs of three words."""
    buckets, sizes, _ = features
    values = own.values(buckets, sizes)
    runs = (VIEW_EXPERTS == MEMORY).repeat(sizes[0])
    # Runs that other messages have count for less, so a sender's boilerplate is left alone. One changed
    # word spoils much of a short text's runs, so there the other views take part.
    rarity = np.exp(np.sqrt(own.table.imag[buckets[runs]]) / 2)
    direction = values / (2 + len(rarity))
    direction[runs] = values[runs] * rarity / rarity.mean() if len(rarity) else 0
    if gain := direction @ (values * np.append(view_weights[:MEMORY_VIEW], 1.0).repeat(sizes[0])):
        steps = direction * change / tuning.COPY_LIKENESS / gain
        own.add(buckets, steps)
        own.add(buckets[runs] ^ 1, -steps[runs])  # the opposite in the next bucket, so that collisions cancel out


def remember_mailing(own: Linear, starter: Starter, features: Features, change: float) -> bool:
    """Changes the score of mail from one message's address by how many words they share. False if it has none."""
    buckets, values = _mailing_words(starter, features, 0)
    if len(buckets):
        steps = (values * change / tuning.MAILING_LIKENESS).astype(np.complex64)
        np.add.at(own.table, buckets, steps)
        np.add.at(own.table, buckets ^ 1, -steps)
        own.round(np.concatenate([buckets, buckets ^ 1]))
    return len(buckets) > 0


def mailing_scores(own: Linear, starter: Starter, history: History, features: Features) -> Floats:
    scores = np.zeros(len(features.sources))
    for row, source in enumerate(features.sources):
        if history.is_unwanted(source):
            buckets, values = _mailing_words(starter, features, row)
            scores[row] = own.take(buckets).real @ values
    return scores


def _mailing_words(starter: Starter, features: Features, row: int) -> tuple[Buckets, Floats]:
    """The words of a message as a vector of length 1, in buckets that only mail of the same mailing uses."""
    start = features.sizes[:row].sum() + features.sizes[row, :WORD_VIEW].sum()
    words = features.buckets[start : start + features.sizes[row, WORD_VIEW]]
    # The starter's IDF, squared: the few rare words are what a newsletter's issues share and its receipts do not.
    squares = starter.words.table.imag[words].astype(np.float64) ** 2
    salt = RANGES[MEMORY] * RANGE_SIZE + key_of(features.sources[row].mailing) % RANGE_SIZE
    return words ^ np.uint32(salt), np.sqrt(squares / squares.sum())
