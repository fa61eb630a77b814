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

    def weighted(self) -> _Matrices:
        tfidf = TfidfTransformer().fit(self.train)
        return _Matrices(tfidf.transform(self.train), tfidf.transform(self.test))


def baselines(train: Sequence[str], spam: Bools, test: Sequence[str]) -> Iterator[Baseline]:
    if spam.all() or not spam.any():
        raise UserError("--compare needs both spam and ham to train on; give more rows, or a smaller --test-size")

    def margins(model: Any, matrices: _Matrices) -> Floats:
        # Stock settings are the point, so a solver that stops at its stock limit is no news.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return np.asarray(model.fit(matrices.train, spam).decision_function(matrices.test), np.float64)

    counter = CountVectorizer(stop_words="english")
    try:
        counts = _Matrices(counter.fit_transform(train), counter.transform(test))
    except ValueError as error:
        raise UserError("--compare found no words to train on; check the column of texts") from error
    words = counts.weighted()
    yield Baseline("word counts + logistic regression", margins(LogisticRegression(), counts))
    joint = MultinomialNB().fit(counts.train, spam).predict_joint_log_proba(counts.test)
    yield Baseline("word counts + naive Bayes", joint[:, 1] - joint[:, 0])
    yield Baseline("word TF-IDF + logistic regression", margins(LogisticRegression(), words))
    characters = character_counts(train, test).weighted()
    both = _Matrices(*(hstack(pair, format="csr") for pair in zip(words, characters, strict=True)))
    del characters  # gigabytes, on a large corpus
    yield Baseline("word and character TF-IDF + linear SVM", margins(LinearSVC(random_state=0), both), log_odds=False)


def character_counts(train: Sequence[str], test: Sequence[str]) -> _Matrices:
    """What CountVectorizer's "char_wb" gives. Its pieces never cross a space, so each distinct word is cut up once."""
    splitter = CountVectorizer(tokenizer=str.split, token_pattern=None, dtype=np.float32)
    tokens = splitter.fit_transform([*train, *test])
    cutter = CountVectorizer(analyzer="char_wb", ngram_range=(3, 5), dtype=np.float32)
    pieces = cutter.fit_transform(list(splitter.vocabulary_))[np.argsort(list(splitter.vocabulary_.values()))]
    in_training = pieces[np.unique(tokens[: len(train)].indices)].getnnz(axis=0) > 0
    pieces = pieces[:, in_training]
    return _Matrices(tokens[: len(train)] @ pieces, tokens[len(train) :] @ pieces)
