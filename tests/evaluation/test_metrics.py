import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, ndtr
from sklearn import metrics

from spamfilterd.evaluation.metrics import Judged, measure


def figures(spam, scores, cost=50):
    spam, scores = np.array(spam, bool), np.array(scores, float)
    return measure(Judged(spam, scores, scores >= 1, (scores >= 0) & (scores < 1)), cost)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.booleans(), st.integers(-8, 8)), max_size=60))
def test_figures_agree_with_scikit_learn_even_with_ties(rows):
    spam, scores = map(np.array, zip((True, 3), (False, -1), *rows, strict=True))
    found, junked = figures(spam, scores), scores >= 1
    matrix = metrics.confusion_matrix(spam, junked)
    assert list(msgspec.structs.astuple(found.confusion)) == matrix.ravel().tolist()
    assert found.cost == 50 * matrix[0, 1] + matrix[1, 0]
    assert found.unsure_ham + found.unsure_spam == (scores == 0).sum()
    assert found.precision == pytest.approx(metrics.precision_score(spam, junked))
    assert found.recall == pytest.approx(metrics.recall_score(spam, junked))
    assert found.accuracy == pytest.approx(metrics.accuracy_score(spam, junked))
    assert found.always_ham_accuracy == pytest.approx(metrics.accuracy_score(spam, np.zeros_like(spam)))
    assert found.one_minus_roca_percent == pytest.approx(100 * (1 - metrics.roc_auc_score(spam, scores)), abs=1e-9)
    assert found.calibration.brier == pytest.approx(metrics.brier_score_loss(spam, expit(scores)))
    assert found.calibration.log_loss == pytest.approx(metrics.log_loss(spam, expit(scores)))
    assert sum(band.messages for band in found.calibration.bands) == len(spam)


@pytest.mark.parametrize("ham", [5, 999, 1000, 3500])
def test_spam_missed_at_one_in_a_thousand_is_a_point_of_the_roc_curve(ham):
    spam = np.arange(ham + 800) >= ham
    scores = np.round(np.random.default_rng(ham).normal(3 * spam), 1)
    false_positives, true_positives, _ = metrics.roc_curve(spam, scores, drop_intermediate=False)
    expected = 1 - true_positives[false_positives <= 0.001].max()
    assert figures(spam, scores).spam_missed_at_0_1_percent_fp == pytest.approx(expected)


def test_the_interval_holds_the_true_figure_about_95_times_in_100():
    random, spam = np.random.default_rng(0), np.arange(600) >= 400
    truth = 100 * ndtr(-2.5 / np.sqrt(2))
    intervals = [figures(spam, random.normal(2.5 * spam)).one_minus_roca_percent_interval for _ in range(500)]
    assert 460 <= sum(low <= truth <= high for low, high in intervals) <= 490


def test_calibration_error_tells_honest_scores_from_overconfident_ones():
    random = np.random.default_rng(0)
    scores = random.normal(0, 2, 20_000)
    spam = random.random(len(scores)) < expit(scores)
    assert figures(spam, scores).calibration.expected_error < 0.015
    assert figures(spam, 4 * scores).calibration.expected_error > 0.1


def test_what_the_data_cannot_give_is_none():
    only_ham, nothing, flawless = figures([0, 0], [-1, -2]), figures([], []), figures([0, 0, 1, 1], [-9, -1, 2, 900])
    assert (only_ham.precision, only_ham.recall, only_ham.one_minus_roca_percent) == (None, None, None)
    assert (only_ham.accuracy, only_ham.spam_missed_at_0_1_percent_fp) == (1, None)
    assert (nothing.accuracy, nothing.calibration, nothing.cost) == (None, None, 0)
    assert (flawless.one_minus_roca_percent, flawless.one_minus_roca_percent_interval) == (0, None)
