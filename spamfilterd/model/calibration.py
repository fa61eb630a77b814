"""Calibration: a small logistic regression that turns several scores into one honest log-odds. Nothing here fails.

It is fitted on scores that were given before their labels were known. Without any, it is its prior.
"""

import numpy as np
from numpy.typing import NDArray

from spamfilterd.model.linear import Floats
from spamfilterd.model.logistic import probability

_STEPS = 15
_DAMPING = 0.6


def calibrate(inputs: Floats, spam: NDArray[np.bool_], prior: Floats, precisions: Floats, label_noise: float) -> Floats:
    """The most probable weight for each column, by Fisher scoring, under a normal prior.

    A label far on the wrong side is taken for noise, and pulls little. One class alone says nothing.
    """
    weights, signs = prior, np.where(spam, 1.0, -1.0)
    if spam.all() or not spam.any():
        return weights
    for _ in range(_STEPS):
        right = probability(signs * (inputs @ weights))
        believed = right / (right + label_noise)
        gradient = inputs.T @ (believed * signs * (1 - right)) - precisions * (weights - prior)
        curvature = (inputs.T * (believed * right * (1 - right))) @ inputs + np.diag(precisions)
        weights = weights + _DAMPING * np.linalg.solve(curvature, gradient)
    return weights
