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

from spamfilterd.learning.learner import VIEW_EXPERTS, Learner
from spamfilterd.learning.leniency import leniency
from spamfilterd.learning.padding import padding_scores
from spamfilterd.message.features import BATCH, EXPERT_BUCKETS, Features, featurise
from spamfilterd.message.features_views import EXPERTS
from spamfilterd.message.parse import parse
from spamfilterd.message.record import Message
from spamfilterd.model.linear import Floats, Linear


class MailTfidf(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Raw messages to columns: the TF-IDF values of the own model and the starter, then padding and leniency."""

    def __init__(self, own: Linear, shares: Floats, starter: Linear | None, use_headers: bool) -> None:
        self.own = own
        self.shares = shares
        self.starter = starter
        self.use_headers = use_headers

    def fit(self, raws: Iterable[bytes], labels: object = None) -> Self:
        """Keeps the scales as they were exported, so that fitting the Pipeline fits the regression alone."""
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def transform(self, raws: Iterable[bytes]) -> csr_matrix:
        messages = [parse(raw) for raw in raws]
        return vstack([self._rows(messages[at : at + BATCH]) for at in range(0, len(messages), BATCH)], format="csr")

    def _rows(self, messages: Sequence[Message]) -> csr_matrix:
        features = featurise(messages, self.use_headers)
        padding = padding_scores(self.own, self.shares, messages, self.own.view_scores(*features) * self.shares)
        others = np.column_stack([padding, [leniency(message, self.use_headers) for message in messages]])
        return hstack([*(_values(model, features) for model in (self.own, self.starter) if model), csr_matrix(others)])


def to_pipeline(learner: Learner) -> Pipeline:
    expert_shares = np.zeros(len(EXPERTS))
    expert_shares[VIEW_EXPERTS] = learner.own_shares
    starter_share = learner.blend.starter
    starter = learner.starter.linear if learner.starter and starter_share else None
    weights = [
        learner.own.weights * expert_shares.repeat(EXPERT_BUCKETS),
        starter.weights * starter_share if starter else np.zeros(0),
        np.array([1, -starter_share]),
    ]
    regression = LogisticRegression()
    regression.classes_ = np.array(["ham", "spam"])
    regression.coef_ = learner.calibration.slope * np.concatenate(weights)[None, :]
    regression.intercept_ = np.array([learner.calibration.intercept])
    regression.n_features_in_ = regression.coef_.size
    tfidf = deepcopy(MailTfidf(learner.own, learner.own_shares, starter, learner.use_headers))
    return Pipeline([("tfidf", tfidf), ("regression", regression)])


def _values(model: Linear, features: Features) -> csr_matrix:
    buckets, sizes = features
    weighted = model.view_weights > 0
    buckets = buckets[np.broadcast_to(weighted, sizes.shape).repeat(sizes.ravel())]
    sizes = sizes * weighted
    ends = np.append(0, sizes.sum(axis=1).cumsum())
    return csr_matrix((model.values(buckets, sizes), buckets, ends), (len(sizes), len(model.table)))
