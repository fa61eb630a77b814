"""Why a message scores as it does. Weights are in calibrated log-odds, positive towards spam. Nothing here fails."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilterd.features.extract import BATCH, Features, batches, fact_buckets, featurise, view_salt
from spamfilterd.features.fact_wording import describe_fact
from spamfilterd.features.facts import contexts, facts
from spamfilterd.features.hashing import GRAM, hash_grams, hash_words
from spamfilterd.features.views import FACT_VIEW, MEMORY, VIEWS, WORD_VIEW, as_words, encode
from spamfilterd.learning.learner import HISTORY, STARTER, Learner, Reading
from spamfilterd.message.record import Message
from spamfilterd.model.linear import Floats, segment_sums

# The views that are shown whole, and under which name. The others are spread over the words.
_PARTS = {
    "facts": "facts",
    "sender": "sender",
    "recipients": "recipients",
    "links": "links",
    "form": "shape",
    "length": "shape",
    "shape": "shape",
    "message-id": "shape",
    "route": "route",
}
_LONGEST_CLUE = 30
_MOST_CANDIDATES = 20_000


class Word(NamedTuple):
    """`start` and `end` are character offsets into the subject or the text."""

    start: int
    end: int
    weight: float


class Clue(NamedTuple):
    word: str
    weight: float


class Fact(NamedTuple):
    fact: str  # in words
    weight: float


class Explanation(NamedTuple):
    """The weights of `subject`, `text` and `parts` add up to `score`, and those of `facts` to that part."""

    score: float
    subject: tuple[Word, ...]
    text: tuple[Word, ...]
    # facts, sender, recipients, links, shape, route, history (with this sender), corrections (of mail like this),
    # padding (what cutting the text short adds), authentication (what doubtful results may not take off)
    # and baseline
    parts: dict[str, float]
    facts: tuple[Fact, ...]  # the strongest first


class Clues(NamedTuple):
    """The strongest first."""

    spam: list[Clue]
    ham: list[Clue]


def explain(learner: Learner, message: Message) -> Explanation:
    """The starter's view of a word and the 4-grams around it are folded into that word."""
    features = featurise([message], learner.use_headers)
    reading, bounds = learner.read([message], features), features.sizes[0].cumsum()[:-1]
    buckets, by_view = np.split(features.buckets, bounds), np.split(_contributions(learner, features, reading), bounds)
    subject, text = encode(message.subject), encode(message.text)
    at_byte = np.zeros(len(subject) + 1 + len(text))
    parts = dict.fromkeys(_PARTS.values(), 0.0)
    for number, view in enumerate(VIEWS):
        if view.name in _PARTS:
            parts[_PARTS[view.name]] += float(by_view[number].sum())
        elif view.read and view.expert != MEMORY and len(buckets[number]):
            places, hashes = _occurrences(view.read(message), view.grams)
            which = buckets[number].searchsorted(hashes ^ view_salt(number))
            start = len(subject) + 1 if view.name == "opening" else 0
            np.add.at(at_byte, start + places, (by_view[number] / np.bincount(which))[which])

    score = float(reading.scores[0])
    in_subject = _words(message.subject, at_byte[: len(subject)])
    in_text = _words(message.text, at_byte[len(subject) + 1 :])
    parts["history"] = float(reading.inputs[0, HISTORY] * learner.weights[HISTORY])
    parts["padding"], parts["authentication"] = float(reading.padding[0]), float(reading.withheld[0])
    parts["corrections"] = score - parts["authentication"] - float(reading.unaided[0])
    parts["baseline"] = score - sum(word.weight for word in in_subject + in_text) - sum(parts.values())
    weights = dict(zip(buckets[FACT_VIEW].tolist(), by_view[FACT_VIEW].tolist(), strict=True))
    found = facts(message, features.sources[0])
    within = contexts(message, features.sources[0].group, found)
    worded = [
        Fact(describe_fact(fact, message), sum(weights.pop(bucket, 0.0) for bucket in fact_buckets([fact], within)))
        for fact in found
    ]
    return Explanation(score, in_subject, in_text, parts, tuple(sorted(worded, key=lambda fact: -abs(fact.weight))))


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
    clues = sorted(
        map(Clue, words, _word_weights(learner, words).tolist(), strict=True), key=lambda clue: -abs(clue.weight)
    )
    return Clues(
        [clue for clue in clues if clue.weight > 0][:count], [clue for clue in clues if clue.weight < 0][:count]
    )


def _word_weights(learner: Learner, words: Sequence[str]) -> Floats:
    weights, messages = [np.zeros(0)], [Message(text=f" {word}") for word in words]
    for start, features in zip(range(0, len(words), BATCH), batches(messages, learner.use_headers), strict=True):
        reading = learner.read(messages[start : start + BATCH], features)
        by_view = segment_sums(_contributions(learner, features, reading), features.sizes)
        weights.append(by_view[:, [view.name not in _PARTS for view in VIEWS]].sum(axis=1))
    return np.concatenate(weights)


def _contributions(learner: Learner, features: Features, reading: Reading) -> Floats:
    """Each feature's part of the score, from the user's fitted experts and from the starter."""
    sizes = features.sizes.ravel()
    parts: Floats = reading.view_weights.repeat(sizes) * learner.own.contributions(*features[:2])
    if starter := learner.starter:
        views = np.tile(np.arange(len(VIEWS)), len(features.sizes)).repeat(sizes)
        slopes = starter.lines(features)[:, 0].repeat(features.sizes[:, WORD_VIEW])
        weight = learner.weights[STARTER]
        parts[views == WORD_VIEW] += weight * slopes * starter.words.contributions(*features.of_view(WORD_VIEW))
        parts[views == FACT_VIEW] += weight * starter.fact_weights[features.of_view(FACT_VIEW)[0]]
    return parts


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
    return tuple(map(Word, characters[starts].tolist(), characters[ends].tolist(), weights.tolist(), strict=True))
