"""L2-regularised logistic regression that is fitted as if features dropped out at random. Nothing here fails.

No noise is drawn. Each example's margin is lessened by a multiple of the variance that the noise would give it, so an
example that rests on a few large weights counts as badly fitted. Importing this imports SciPy.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_matrix

from spamfilterd.model.linear import Floats
from spamfilterd.model.logistic import probability

_CLOSE = 1e-6  # a relative gain in the loss so small that the search stops


def fit_with_dropout(
    features: csr_matrix, fixed: Floats, positive: NDArray[np.bool_], strengths: Floats, noise: float
) -> tuple[Floats, Floats]:
    """The weights of the features, and of the columns of `fixed`, which never drop out and are not penalised.

    A feature that only one example has gets no weight.
    """
    shared = np.flatnonzero(features.getnnz(axis=0) > 1)
    values, signs = features[:, shared], np.where(positive, 1.0, -1.0)
    squares = values.power(2)

    def loss_and_gradient(both: Floats) -> tuple[float, Floats]:
        weights, slopes = np.split(both, [len(shared)])
        margins = signs * (values @ weights + fixed @ slopes) - noise * (squares @ weights**2)
        errors = strengths * probability(-margins)
        gradient = weights * (1 + 2 * noise * (errors @ squares)) - (errors * signs) @ values
        loss = strengths @ np.logaddexp(0, -margins) + weights @ weights / 2
        return loss, np.append(gradient, -(errors * signs) @ fixed)

    start = np.zeros(len(shared) + fixed.shape[1])
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"ftol": _CLOSE}).x
    weights = np.zeros(features.shape[1])
    weights[shared] = best[: len(shared)]
    return weights, best[len(shared) :]
