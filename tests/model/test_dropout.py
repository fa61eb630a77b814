import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from spamfilterd.model.dropout import fit_with_dropout


def sample(seed, count=400):
    """The first feature tells the label, and each of eight others hints at it."""
    chance = np.random.default_rng(seed)
    positive = chance.random(count) < 0.5
    hints = chance.random((count, 8)) < np.where(positive, 0.7, 0.3)[:, None]
    return np.column_stack([positive, hints]).astype(float), positive, chance.uniform(0.5, 2, count)


def fitted(features, positive, strengths, noise):
    return fit_with_dropout(csr_matrix(features), np.ones((len(positive), 1)), positive, strengths, noise)


@pytest.mark.parametrize("seed", range(3))
def test_without_noise_it_is_logistic_regression(seed):
    features, positive, strengths = sample(seed)
    weights, intercept = fitted(features, positive, strengths, 0)
    plain = LogisticRegression(tol=1e-8, max_iter=1000).fit(features, positive, strengths)
    np.testing.assert_allclose([*weights, *intercept], [*plain.coef_[0], *plain.intercept_], atol=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_noise_spreads_the_weight_over_the_features(seed):
    plain, noisy = (fitted(*sample(seed), noise)[0] for noise in (0, 0.6))
    assert plain[0] > plain[1:].sum()
    assert noisy[0] < noisy[1:].sum()


def test_a_feature_of_one_example_gets_no_weight():
    features, positive, strengths = sample(0)
    weights, _ = fitted(np.column_stack([features, np.arange(len(positive)) == 0]), positive, strengths, 0.6)
    assert weights[-1] == 0
    assert weights[:-1].all()
