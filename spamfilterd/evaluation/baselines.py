"""Stock scikit-learn classifiers to compare with. Training texts that they cannot be fitted on raise UserError."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import hstack
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC

from spamfilterd.errors import UserError
from spamfilterd.evaluation.metrics import Bools, Floats


class Baseline(NamedTuple):
    name: str
    scores: Floats  # spam above 0
    log_odds: bool = True


class _Matrices(NamedTuple):
    train: Any
    test: Any

    def weighted(self) -> "_Matrices":
        tfidf = TfidfTransformer()
        return _Matrices(tfidf.fit_transform(self.train), tfidf.transform(self.test))


def baselines(train: Sequence[str], spam: Bools, test: Sequence[str]) -> Iterator[Baseline]:
    if spam.all() or not spam.any():
        raise UserError("--compare needs both spam and ham to train on; give more rows, or a smaller --test-size")

    def count(**options: Any) -> _Matrices:
        counter = CountVectorizer(**options)
        try:
            return _Matrices(counter.fit_transform(train), counter.transform(test))
        except ValueError as error:
            raise UserError("--compare found no words to train on; check the column of texts") from error

    def margins(model: Any, matrices: _Matrices) -> Floats:
        # Stock settings are the point, so a solver that stops at its stock limit is no news.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return np.asarray(model.fit(matrices.train, spam).decision_function(matrices.test), np.float64)

    counts = count(stop_words="english")
    words = counts.weighted()
    yield Baseline("word counts + logistic regression", margins(LogisticRegression(), counts))
    joint = MultinomialNB().fit(counts.train, spam).predict_joint_log_proba(counts.test)
    yield Baseline("word counts + naive Bayes", joint[:, 1] - joint[:, 0])
    yield Baseline("word TF-IDF + logistic regression", margins(LogisticRegression(), words))
    characters = count(analyzer="char_wb", ngram_range=(3, 5)).weighted()
    both = _Matrices(*(hstack(pair, format="csr") for pair in zip(words, characters, strict=True)))
    yield Baseline("word and character TF-IDF + linear SVM", margins(LinearSVC(random_state=0), both), log_odds=False)
