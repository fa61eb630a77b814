import numpy as np
import pytest

from spamfilterd.model.calibration import calibrate
from spamfilterd.model.logistic import probability

PRIOR, PRECISIONS = np.array([1.0, 0.0]), np.array([100.0, 3.0])


def calibrated(scores, spam):
    inputs = np.column_stack([scores, np.ones(len(scores))])
    return calibrate(inputs, np.array(spam, bool), PRIOR, PRECISIONS, 0.002)


def test_without_both_classes_the_prior_stands():
    assert calibrated([], []) == pytest.approx(PRIOR)
    assert calibrated([5.0] * 99, [False] * 99) == pytest.approx(PRIOR)


def test_overconfident_scores_are_tamed():
    chance = np.random.default_rng(0)
    scores = chance.normal(0, 5, 8000)
    assert calibrated(scores, chance.random(8000) < probability(0.7 * scores + 1)) == pytest.approx((0.7, 1), abs=0.15)


def test_wild_labels_do_not_bend_it():
    scores, spam = np.repeat([-12, 12, 99, -99], [2000, 2000, 20, 20]), np.repeat([0, 1, 0, 1], [2000, 2000, 20, 20])
    assert calibrated(scores, spam) == pytest.approx(PRIOR, abs=0.02)
