"""Fits a starter to public mail. Importing this imports scikit-learn. It needs both classes in the sample."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, hstack
from sklearn.linear_model import LogisticRegression

from spamfilterd.features.extract import RANGE_SIZE, batches, fact_buckets
from spamfilterd.features.facts import facts, source
from spamfilterd.features.views import WORD_VIEW
from spamfilterd.learning import tuning
from spamfilterd.learning.starter import Line, Starter, word_model
from spamfilterd.message.record import Message
from spamfilterd.model.linear import Buckets, Floats, Linear, unweighted_table
from spamfilterd.model.logistic import rows

# Public corpora hold few notices from small firms. So wanted mail is also learnt as if it were one: without what only
# a large sender has, and with few links.
_OF_LARGE_SENDERS = (
    "standing:",
    "sent-by",
    "header:list",
    "header:feedback",
    "link:",
    "link-count",
)
_UNPENALISED = 5.0  # the words' score is scaled up by this, so that the penalty on its weight is slight


class Sample(NamedTuple):
    message: Message
    spam: bool
    fold: int  # its words are scored by a fit to the other folds
    word_weight: float = 1.0
    fact_weight: float = 1.0
    small_firm_weight: float = 0.0  # of a copy that has the facts of a small firm


def fit_starter(samples: Sequence[Sample]) -> Starter:
    """Fits the words, and then the facts beside a score of the words that did not know the message."""
    words: list[Buckets] = []
    for features in batches([replace(sample.message, links="") for sample in samples], use_headers=False):
        buckets, sizes = features.of_view(WORD_VIEW)
        words += np.split(buckets, sizes.cumsum()[:-1])
    folds, unseen = np.array([sample.fold for sample in samples]), np.zeros(len(samples))
    for fold in np.unique(folds):
        model, held = _fit_words(samples, words, np.flatnonzero(folds != fold)), np.flatnonzero(folds == fold)
        unseen[held] = model.view_scores(*_joined(words, held))[:, 0]
    fact_weights, with_facts = _fit_facts(samples, unseen)
    spam, weights = [sample.spam for sample in samples], [sample.fact_weight for sample in samples]
    alone = LogisticRegression().fit(unseen[:, None], spam, weights)
    without_facts = Line(float(alone.coef_[0, 0]), float(alone.intercept_[0]))
    return Starter(_fit_words(samples, words, np.arange(len(samples))), fact_weights, with_facts, without_facts)


def _joined(pieces: Sequence[Buckets], numbers: NDArray[np.intp]) -> tuple[Buckets, NDArray[np.intp]]:
    return np.concatenate([pieces[n] for n in numbers]), np.array([[len(pieces[n])] for n in numbers])


def _fit_words(samples: Sequence[Sample], words: Sequence[Buckets], numbers: NDArray[np.intp]) -> Linear:
    buckets, sizes = _joined(words, numbers)
    counts = np.bincount(buckets, minlength=RANGE_SIZE).astype(np.int32)
    model = word_model(unweighted_table(counts, len(numbers), tuning.IDF_FLOOR))
    pairs = list(zip(rows(model, buckets, sizes, np.zeros(1, np.intp), 1), numbers.tolist(), strict=True))
    chance = random.Random(0)
    for _ in range(tuning.PASSES):
        chance.shuffle(pairs)
        for row, number in pairs:
            sign, strength = 1 if samples[number].spam else -1, samples[number].word_weight
            row.step(model, sign, tuning.STARTER_TEXT_STRENGTH * strength)
    return model


def _fit_facts(samples: Sequence[Sample], word_scores: Floats) -> tuple[NDArray[np.float32], Line]:
    table: list[tuple[int, float, list[int]]] = []  # the sample, its weight and its buckets
    for number, sample in enumerate(samples):
        origin = source(sample.message, use_headers=True)
        found = facts(sample.message, origin)
        small = [*(fact for fact in found if not fact.startswith(_OF_LARGE_SENDERS)), "standing:unknown"]
        small.append(f"link-count:{1 + number % 3}")
        for weight, names, group in (
            (sample.fact_weight, found, origin.group),
            (sample.small_firm_weight, small, "unknown"),
        ):
            if weight and found:
                table.append((number, weight, sorted({b for fact in names for b in fact_buckets(fact, group)})))
    numbers, weights, buckets = map(list, zip(*table, strict=True))
    known, columns = np.unique(np.concatenate(buckets), return_inverse=True)
    present = csr_matrix((np.ones(len(columns)), columns, np.cumsum([0, *map(len, buckets)])))
    regression = LogisticRegression(max_iter=1000)
    inputs = hstack([present, _UNPENALISED * word_scores[numbers, None]], format="csr")
    # The strength goes into the weights, because scikit-learn's own setting for it changes its name in 1.10.
    strengths = tuning.STARTER_FACT_STRENGTH * np.array(weights)
    regression.fit(inputs, [samples[number].spam for number in numbers], strengths)
    fact_weights = np.zeros(RANGE_SIZE, np.float32)
    fact_weights[known] = regression.coef_[0, :-1]
    return fact_weights, Line(_UNPENALISED * float(regression.coef_[0, -1]), float(regression.intercept_[0]))
