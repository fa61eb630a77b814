"""The learner as a scikit-learn Pipeline, from raw messages to the probabilities of "ham" and "spam".

The Pipeline is a copy, and needs this package wherever it is loaded. Nothing here fails.
"""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix, hstack, vstack
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline

from spamfilterd.features.extract import BATCH, RANGE_SIZE, featurise
from spamfilterd.features.views import FACT_VIEW, WORD_VIEW
from spamfilterd.learning.learner import HISTORY, STARTER, Learner
from spamfilterd.message.parse import parse
from spamfilterd.message.record import Message
from spamfilterd.model.linear import Buckets, Floats, Sizes


class MailTfidf(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Raw messages to columns.

    First come the TF-IDF values of the user's experts, each times what its expert counts for. Then come the history
    with the sender, the familiarity of the mail's kind, the corrections with what doubtful authentication may not take
    off, and the padding. Last come the starter's words, facts and intercept.
    """

    def __init__(self, learner: Learner) -> None:
        self.learner = learner

    def fit(self, raws: Iterable[bytes], labels: object = None) -> Self:
        """Keeps the scales as they were exported, so that fitting the Pipeline fits the regression alone."""
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def transform(self, raws: Iterable[bytes]) -> csr_matrix:
        messages = [parse(raw) for raw in raws]
        return vstack([self._rows(messages[at : at + BATCH]) for at in range(0, len(messages), BATCH)], format="csr")

    def _rows(self, messages: Sequence[Message]) -> csr_matrix:
        learner = self.learner
        buckets, sizes, _ = features = featurise(messages, learner.use_headers)
        reading = learner.read(messages, features)
        values = learner.own.values(buckets, sizes) * reading.view_weights.repeat(sizes.ravel())
        blocks = [
            _sparse(values, buckets, sizes, len(learner.own.table)),
            csr_matrix(
                np.column_stack([reading.inputs[:, HISTORY:], reading.scores - reading.unaided, reading.padding])
            ),
        ]
        if starter := learner.starter:
            lines, words, facts = starter.lines(features), features.of_view(WORD_VIEW), features.of_view(FACT_VIEW)
            blocks += [
                _sparse(starter.words.values(*words) * lines[:, 0].repeat(words[1].ravel()), *words, RANGE_SIZE),
                _sparse(np.ones(len(facts[0])), *facts, RANGE_SIZE),
                csr_matrix(lines[:, 1:]),
            ]
        return hstack(blocks)


def to_pipeline(learner: Learner) -> Pipeline:
    weights: list[Floats] = [learner.own.weights, learner.weights[HISTORY:], np.ones(2)]
    if starter := learner.starter:
        weights += [
            learner.weights[STARTER] * each for each in (starter.words.weights, starter.fact_weights, np.ones(1))
        ]
    regression = LogisticRegression()
    regression.classes_ = np.array(["ham", "spam"])
    regression.coef_ = np.concatenate(weights)[None, :]
    regression.intercept_ = np.array([-learner.caution])
    regression.n_features_in_ = regression.coef_.size
    return Pipeline([("tfidf", MailTfidf(deepcopy(learner))), ("regression", regression)])


def _sparse(values: Floats, buckets: Buckets, sizes: Sizes, width: int) -> csr_matrix:
    return csr_matrix((values, buckets, np.append(0, sizes.sum(axis=1).cumsum())), (len(sizes), width))
