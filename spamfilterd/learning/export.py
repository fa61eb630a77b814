"""The learner as a scikit-learn Pipeline, from raw messages to the probabilities of "ham" and "spam".

The Pipeline is a copy, and needs this package wherever it is loaded. Nothing here fails.
"""

from collections.abc import Iterable
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix, hstack, vstack
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline

from spamfilterd.learning.learner import VIEW_EXPERTS, Learner
from spamfilterd.learning.leniency import leniency
from spamfilterd.message.features import EXPERT_BUCKETS, Features, batches
from spamfilterd.message.features_views import EXPERTS
from spamfilterd.message.parse import parse
from spamfilterd.model.linear import Linear


class MailTfidf(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Raw messages to the TF-IDF values of each model side by side, then the starter's leniency."""

    def __init__(self, models: list[Linear], use_headers: bool) -> None:
        self.models = models
        self.use_headers = use_headers

    def fit(self, raws: Iterable[bytes], labels: object = None) -> Self:
        """Keeps the scales as they were exported, so that fitting the Pipeline fits the regression alone."""
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def transform(self, raws: Iterable[bytes]) -> csr_matrix:
        messages = [parse(raw) for raw in raws]
        rows = [
            hstack([_values(model, features) for model in self.models])
            for features in batches(messages, self.use_headers)
        ]
        leniencies = csr_matrix([[leniency(message, self.use_headers)] for message in messages])
        return hstack([vstack(rows), leniencies], format="csr")


def to_pipeline(learner: Learner) -> Pipeline:
    expert_shares = np.zeros(len(EXPERTS))
    expert_shares[VIEW_EXPERTS] = learner.own_shares
    models, weights = [learner.own], [learner.own.weights * expert_shares.repeat(EXPERT_BUCKETS)]
    if learner.starter and learner.blend.starter:
        models.append(learner.starter.linear)
        weights.append(learner.blend.starter * learner.starter.linear.weights)

    regression = LogisticRegression()
    regression.classes_ = np.array(["ham", "spam"])
    regression.coef_ = learner.calibration.slope * np.concatenate([*weights, [-learner.blend.starter]])[None, :]
    regression.intercept_ = np.array([learner.calibration.intercept])
    regression.n_features_in_ = regression.coef_.size
    scales = [Linear.scaled(model.scales, model.view_weights.tolist()) for model in models]
    return Pipeline([("tfidf", MailTfidf(scales, learner.use_headers)), ("regression", regression)])


def _values(model: Linear, features: Features) -> csr_matrix:
    buckets, sizes = features
    weighted = model.view_weights > 0
    buckets = buckets[np.broadcast_to(weighted, sizes.shape).repeat(sizes.ravel())]
    sizes = sizes * weighted
    ends = np.append(0, sizes.sum(axis=1).cumsum())
    return csr_matrix((model.values(buckets, sizes), buckets, ends), (len(sizes), len(model.table)))
