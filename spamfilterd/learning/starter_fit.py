"""Fits a starter to public mail. Importing this imports SciPy. It needs both classes in the sample.

Public mail is unlike any one user's, so the fit uses dropout: no few words or facts may decide a message.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from spamfilterd.features.extract import RANGE_SIZE, batches, fact_buckets
from spamfilterd.features.facts import contexts, facts, source
from spamfilterd.features.views import WORD_VIEW
from spamfilterd.learning import tuning
from spamfilterd.learning.starter import Line, Starter, word_model
from spamfilterd.message.record import Message
from spamfilterd.model.dropout import fit_with_dropout
from spamfilterd.model.linear import Buckets, Floats, Linear, unweighted_table

# Public corpora hold few notices from small firms. So wanted mail is also learnt as if it were one: without what only
# a large sender has, and with few links.
_OF_LARGE_SENDERS = ("standing:", "sent-by", "header:list", "header:feedback", "link:", "link-count")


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
    fact_weights, with_facts = _fit_facts(samples, unseen, list(_fact_rows(samples)))
    _, without_facts = _fit_facts(samples, unseen, [(n, sample.fact_weight, []) for n, sample in enumerate(samples)])
    return Starter(_fit_words(samples, words, np.arange(len(samples))), fact_weights, with_facts, without_facts)


def _joined(pieces: Sequence[Buckets], numbers: NDArray[np.intp]) -> tuple[Buckets, NDArray[np.intp]]:
    return np.concatenate([pieces[n] for n in numbers]), np.array([[len(pieces[n])] for n in numbers])


def _fit(features: csr_matrix, fixed: Floats, spam: Sequence[bool], weights: Sequence[float]) -> tuple[Floats, Floats]:
    strengths = tuning.STARTER_STRENGTH * np.array(weights)
    return fit_with_dropout(features, fixed, np.array(spam), strengths, tuning.STARTER_NOISE)


def _fit_words(samples: Sequence[Sample], words: Sequence[Buckets], numbers: NDArray[np.intp]) -> Linear:
    buckets, sizes = _joined(words, numbers)
    counts = np.bincount(buckets, minlength=RANGE_SIZE).astype(np.int32)
    model = word_model(unweighted_table(counts, len(numbers), tuning.IDF_FLOOR))
    values = csr_matrix((model.values(buckets, sizes), buckets, np.append(0, sizes.cumsum())), (len(sizes), RANGE_SIZE))
    spam, strengths = [samples[n].spam for n in numbers], [samples[n].word_weight for n in numbers]
    weights, _ = _fit(values, np.zeros((len(numbers), 0)), spam, strengths)
    model.add(np.arange(RANGE_SIZE, dtype=np.uint32), weights)
    return model


_FactRow = tuple[int, float, list[int]]  # the number of a sample, its weight and its buckets


def _fact_rows(samples: Sequence[Sample]) -> Iterator[_FactRow]:
    for number, (message, _, _, _, weight, small_firm_weight) in enumerate(samples):
        origin = source(message, use_headers=True)
        if not (found := facts(message, origin)):
            continue
        # Public lists are technical and in plain text. A context that scoring never asks for takes up what is true
        # of them alone.
        only_here = ["public list"] * origin.is_list
        if weight:
            yield number, weight, fact_buckets(found, [*contexts(message, origin.group, found), *only_here])
        if small_firm_weight:
            few = replace(message, link_count=1 << number % 3)
            small = [fact for fact in found if not fact.startswith(_OF_LARGE_SENDERS)]
            small += ["standing:unknown", f"link-count:{few.link_count.bit_length()}"]
            yield number, small_firm_weight, fact_buckets(small, [*contexts(few, "unknown", small), *only_here])


def _fit_facts(
    samples: Sequence[Sample], word_scores: Floats, rows: Sequence[_FactRow]
) -> tuple[NDArray[np.float32], Line]:
    numbers, strengths, buckets = map(list, zip(*rows, strict=True))
    columns, ends = [bucket for row in buckets for bucket in set(row)], np.cumsum([len(set(row)) for row in buckets])
    present = csr_matrix((np.ones(len(columns)), columns, np.append(0, ends)), (len(rows), RANGE_SIZE))
    fixed = np.column_stack([word_scores[numbers], np.ones(len(rows))])
    weights, line = _fit(present, fixed, [samples[number].spam for number in numbers], strengths)
    return weights.astype(np.float32), Line(*line.tolist())
