"""The logistic function, and one step of logistic regression. Nothing here fails."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray


def probability(log_odds: ArrayLike) -> NDArray[np.float64]:
    return np.exp(-np.logaddexp(0.0, np.negative(log_odds)), dtype=np.float64)


def step_size(margin: float, squared_length: float, strength: float) -> float:
    """How much of a new example to add to the weights: the gradient step that is right where it lands.

    Solves size = strength * probability(-(margin + size * squared_length)), where `strength` is scikit-learn's C.
    """
    low, high = 0.0, strength
    for _ in range(20):
        size = (low + high) / 2
        if margin + size * squared_length > math.log(strength / size - 1):
            high = size
        else:
            low = size
    return low
