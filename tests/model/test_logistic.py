import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from spamfilterd.model.linear import Linear
from spamfilterd.model.logistic import probability, rows, solve_dual
from spamfilterd.model.sparse_table import rounded_idfs


@pytest.mark.parametrize("margin", [-800, -40, -3, 0, 5, 40, 800])
@pytest.mark.parametrize(("length", "strength"), [(1, 1000), (0.01, 1000), (1, 0.5), (0.5, 1e7)])
def test_a_dual_is_the_gradient_where_it_lands(margin, length, strength):
    dual = solve_dual(margin, length, strength)
    assert dual == pytest.approx(strength * probability(-margin - length * dual), rel=0.01, abs=1e-3)


def test_passes_reach_the_fit_of_scikit_learn():
    chance = np.random.default_rng(0)
    present, spam = chance.random((80, 40)) < 0.3, chance.random(80) < 0.5
    buckets, sizes = present.nonzero()[1].astype(np.uint32), present.sum(axis=1)[:, None]
    linear = Linear(rounded_idfs(chance.uniform(1, 4, 40)), [1.0], 10.0)
    values = np.zeros(present.shape)
    values[present] = linear.values(buckets, sizes)
    examples = list(zip(rows(linear, buckets, sizes, np.zeros(1, np.intp), 1), np.where(spam, 1, -1), strict=True))
    for row, sign in examples * 30:
        row.step(linear, sign, 10.0)
    theirs = LogisticRegression(fit_intercept=False, tol=1e-8).fit(values, spam, 10.0).decision_function(values)
    assert linear.view_scores(buckets, sizes)[:, 0] == pytest.approx(theirs, abs=0.1)
