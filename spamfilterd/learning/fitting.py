"""Fits the experts to featurised examples with scikit-learn. Any number of examples will do, of one class or none."""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from spamfilterd.learning.learner import VIEW_EXPERTS
from spamfilterd.message.features import BUCKETS, EXPERT_BUCKETS, Features
from spamfilterd.message.features_views import FITTED_EXPERTS, VIEW_WEIGHTS
from spamfilterd.model.linear import Floats, Linear, inverse_frequencies, leanings

Mask = NDArray[np.bool_]

WORKING_SET = 4000  # examples that an expert is fitted on: the rest lie so far on the right side that they add nothing
PASSES = 8


class TrainingSet(NamedTuple):
    batches: list[Features]
    spam: Mask
    strengths: Floats  # scikit-learn's C, for each example

    def view_scores(self, linear: Linear) -> Floats:
        return np.concatenate([linear.view_scores(*batch) for batch in self.batches])

    def select(self, rows: Mask, views: Mask) -> Iterator[Features]:
        start = 0
        for buckets, sizes in self.batches:
            wanted = rows[start : start + len(sizes)]
            start += len(sizes)
            if wanted.any():
                kept = buckets[np.outer(wanted, views).repeat(sizes.ravel())]
                yield Features(kept, sizes[wanted] * views)

    def document_counts(self, rows: Mask) -> NDArray[np.int32]:
        """How many of the ham, and of the spam, have each feature."""
        counts = np.zeros((2, BUCKETS), np.int32)
        for spam in (0, 1):
            for buckets, _ in self.select(rows & (self.spam == spam), np.ones(len(VIEW_EXPERTS), bool)):
                np.add.at(counts[spam], buckets, np.int32(1))
        return counts


def fit(training: TrainingSet, rows: Mask, guide: Floats) -> Linear:
    """Fits these rows. `guide` has each view's score from an earlier model, and tells which examples are hard."""
    class_sizes = np.bincount(training.spam[rows], minlength=2)
    in_ham, in_spam = training.document_counts(rows)
    scales = inverse_frequencies(in_ham + in_spam, int(class_sizes.sum()))
    fitted = slice(len(FITTED_EXPERTS) * EXPERT_BUCKETS)
    scales[fitted] *= leanings(in_ham[fitted], in_spam[fitted], *class_sizes.tolist())
    linear = Linear.scaled(scales, VIEW_WEIGHTS)

    balance = ((class_sizes.sum() + 2) / (2 * class_sizes + 2)).take(training.spam)
    balanced = training._replace(strengths=training.strengths * balance)
    sizes = np.concatenate([batch.sizes for batch in training.batches])
    for expert in FITTED_EXPERTS:
        views = np.equal(VIEW_EXPERTS, expert)
        candidates = np.flatnonzero(rows & sizes[:, views].any(axis=1))
        margins = (np.where(training.spam, 1, -1) * guide[:, views].sum(axis=1))[candidates]
        hardest = np.zeros_like(rows)
        hardest[candidates[np.argsort(margins, kind="stable")[:WORKING_SET]]] = True
        fit_expert(linear, expert, balanced, hardest)
    return linear


def fit_expert(linear: Linear, expert: int, training: TrainingSet, rows: Mask) -> None:
    """Sets the expert's weights, given its scales."""
    parts = list(training.select(rows, np.equal(VIEW_EXPERTS, expert)))
    if not parts:
        return
    values = np.concatenate([linear.values(*part) for part in parts])
    columns = np.concatenate([part.buckets for part in parts]).view(np.int32) & EXPERT_BUCKETS - 1
    # Two empty rows stand for both classes: they move no weight, and scikit-learn insists on two.
    ends = np.concatenate([[0], *(part.sizes.sum(axis=1) for part in parts), [0, 0]]).cumsum()
    regression = LogisticRegression(
        solver="liblinear", dual=True, fit_intercept=False, tol=0.1, max_iter=PASSES, random_state=0
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        regression.fit(
            csr_matrix((values, columns, ends), (len(ends) - 1, EXPERT_BUCKETS)),
            np.append(training.spam[rows], [False, True]),
            sample_weight=np.append(training.strengths[rows], [1, 1]),
        )
    span = slice(expert * EXPERT_BUCKETS, (expert + 1) * EXPERT_BUCKETS)
    linear.table.real[span] = linear.scales[span] * regression.coef_[0]
