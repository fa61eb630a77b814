"""The full fit, with scikit-learn."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from spamfilterd.learning.labels import Example
from spamfilterd.learning.learner import Learner
from spamfilterd.message.features import batches
from spamfilterd.message.features_hashing import BUCKETS


def refit(
    examples: Sequence[Example],
    *,
    use_headers: bool,
    starter: str | None,
    previous: Learner | None = None,
    jobs: int = 1,
) -> Learner:
    learner = Learner.fresh(use_headers=use_headers, starter=starter)
    rows = list(examples)
    spam = np.array([example.label.spam for example in rows], bool)
    learner.counts, learner.fitted = (int((~spam).sum()), int(spam.sum())), len(rows)
    if min(learner.counts):
        parts = list(batches([example.message for example in rows], use_headers))
        buckets, sizes = np.concatenate([p.buckets for p in parts]), np.concatenate([p.sizes for p in parts])
        learner.own.idf[:] = 1 + np.log((1 + len(rows)) / (1 + np.bincount(buckets, minlength=BUCKETS)))
        matrix = csr_matrix(
            (learner.own.values(buckets, sizes), buckets, np.r_[0, np.cumsum(sizes.sum(axis=1))]), (len(rows), BUCKETS)
        )
        fit = LogisticRegression(C=30, solver="liblinear", dual=True, fit_intercept=False, tol=0.1, random_state=0)
        learner.own.weights[:] = fit.fit(matrix, spam).coef_[0]
    for example in [example for example in rows if example.label.certain][-200:]:
        learner.step(example)
    return learner


def is_clearly_worse(
    candidate: Learner, current: Learner, corrections: Sequence[Example], false_positive_cost: float
) -> bool:
    messages = [example.message for example in corrections]
    spam = np.array([example.label.spam for example in corrections], bool)
    new, old = (
        ((each.scores(messages) >= each.cuts(false_positive_cost).spam) != spam).sum() for each in (candidate, current)
    )
    return bool(new > old + max(2, len(spam) // 10))
