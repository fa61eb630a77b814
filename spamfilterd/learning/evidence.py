"""Why a message scores as it does. Weights are in calibrated log-odds, positive towards spam. Nothing here fails."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilterd.learning.learner import VIEW_EXPERTS, Learner
from spamfilterd.learning.leniency import leniency
from spamfilterd.learning.padding import padding_scores
from spamfilterd.message.features import Features, batches, featurise, view_salt
from spamfilterd.message.features_hashing import GRAM, hash_grams, hash_words
from spamfilterd.message.features_views import MEMORY, VIEWS, as_words, encode
from spamfilterd.message.record import Message
from spamfilterd.model.linear import Floats, segment_sums

# The views that are shown whole, and under which name. The others are spread over the words.
_PARTS = {
    "sender": "sender",
    "recipients": "recipients",
    "links": "links",
    "form": "shape",
    "length": "shape",
    "shape": "shape",
    "message-id": "shape",
    "route": "route",
    "corrections": "corrections",
}
_LONGEST_CLUE = 30
_MOST_CANDIDATES = 20_000


class Word(NamedTuple):
    """`start` and `end` are character offsets into the subject or the text."""

    start: int
    end: int
    weight: float


class Explanation(NamedTuple):
    """The weights of `subject`, `text` and `parts` add up to `score`."""

    score: float
    subject: tuple[Word, ...]
    text: tuple[Word, ...]
    # shape, links, sender, recipients, route, corrections (of mail like this), padding (what a passage adds over the
    # whole text), leniency (the starter's, towards senders that look honest) and baseline
    parts: dict[str, float]


class Clue(NamedTuple):
    word: str
    weight: float


class Clues(NamedTuple):
    """The strongest first."""

    spam: list[Clue]
    ham: list[Clue]


def explain(learner: Learner, message: Message) -> Explanation:
    """The starter's view of a word and the 4-grams around it are folded into that word."""
    features = featurise([message], learner.use_headers)
    bounds = features.sizes[0].cumsum()[:-1]
    by_view = zip(np.split(features.buckets, bounds), np.split(_pushes(learner, features), bounds), strict=True)
    subject, text = encode(message.subject), encode(message.text)
    at_byte = np.zeros(len(subject) + 1 + len(text))
    parts = dict.fromkeys(_PARTS.values(), 0.0)
    for number, (buckets, pushes) in enumerate(by_view):
        view = VIEWS[number]
        if view.name in _PARTS:
            parts[_PARTS[view.name]] += float(pushes.sum())
        elif len(buckets):
            places, hashes = _occurrences(view.read(message), view.grams)
            which = buckets.searchsorted(hashes ^ view_salt(number))
            start = len(subject) + 1 if view.name == "opening" else 0
            np.add.at(at_byte, start + places, (pushes / np.bincount(which))[which])

    score = float(learner.scores([message])[0])
    in_subject = _words(message.subject, at_byte[: len(subject)])
    in_text = _words(message.text, at_byte[len(subject) + 1 :])
    slope, shares = learner.calibration.slope, learner.own_shares
    padding = padding_scores(learner.own, shares, [message], learner.own.view_scores(*features) * shares)
    parts["padding"] = slope * float(padding[0])
    parts["leniency"] = 0.0 - slope * learner.blend.starter * leniency(message, learner.use_headers)
    parts["baseline"] = score - sum(word.weight for word in in_subject + in_text) - sum(parts.values())
    return Explanation(score, in_subject, in_text, parts)


def word_weight(learner: Learner, word: str) -> float:
    """What the word would add to the score of a text that held nothing else."""
    return float(_word_weights(learner, [word])[0])


def strongest_clues(learner: Learner, messages: Iterable[Message], count: int) -> Clues:
    """Up to `count` words a side. The weights are hashed, so the words have to come from messages."""
    seen: Counter[bytes] = Counter()
    for message in messages:
        seen.update(dict.fromkeys(as_words(f"{message.subject} {message.text}").split(), 1))
    common = seen.most_common(_MOST_CANDIDATES)
    # A word met once says more about that message than about the model.
    recurring = [word for word, times in common if times > 1]
    candidates = map(bytes.decode, recurring if len(recurring) >= 2 * count else [word for word, _ in common])
    words = [word for word in candidates if len(word) <= _LONGEST_CLUE and "0" not in word]
    clues = sorted(map(Clue, words, _word_weights(learner, words).tolist()), key=lambda clue: -abs(clue.weight))
    return Clues(
        [clue for clue in clues if clue.weight > 0][:count], [clue for clue in clues if clue.weight < 0][:count]
    )


def _word_weights(learner: Learner, words: Sequence[str]) -> Floats:
    weights = [np.zeros(0)]
    for features in batches([Message(text=f" {word}") for word in words], learner.use_headers):
        weights.append(segment_sums(_pushes(learner, features), features.sizes) @ np.not_equal(VIEW_EXPERTS, MEMORY))
    return np.concatenate(weights)


def _pushes(learner: Learner, features: Features) -> Floats:
    """Each feature's part of the score."""
    shares = np.broadcast_to(learner.own_shares, features.sizes.shape).repeat(features.sizes.ravel())
    pushes = shares * learner.own.contributions(*features)
    if learner.starter:
        pushes += learner.blend.starter * learner.starter.linear.contributions(*features)
    return learner.calibration.slope * pushes


def _occurrences(piece: bytes, grams: bool) -> tuple[NDArray[np.intp], NDArray[np.uint32]]:
    """A byte within each feature of a view, and the feature's hash."""
    if grams:
        hashes = hash_grams(piece + b" ")[: 1 - GRAM]
        return np.arange(len(hashes)) + GRAM // 2, hashes
    words = hash_words(piece)
    return words.starts, words.hashes


def _words(text: str, at_byte: Floats) -> tuple[Word, ...]:
    """What falls between words goes to the word before."""
    data = as_words(text)
    starts, ends, _ = hash_words(data)
    if not len(starts):
        return ()
    weights = np.add.reduceat(at_byte, np.append(0, starts[1:]))
    characters = np.append(0, np.cumsum(np.frombuffer(data, np.uint8) & 0xC0 != 0x80))  # UTF-8 lead bytes
    return tuple(map(Word, characters[starts].tolist(), characters[ends].tolist(), weights.tolist()))
