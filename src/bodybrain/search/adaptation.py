"""Intelligent trial and error (Cully, Clune, Tarapore and Mouret, 2015): a map as the prior."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

from bodybrain.core.arrays import Doubles

LENGTH = 0.1
"""Over which trials tell of each other, as a share of each axis of the map. At the published 0.4,
two poor trials condemn a whole map."""
NOISE, CURIOSITY, ENOUGH = 0.001, 0.05, 0.9


def trial_and_error(
    behaviours: Doubles, promised: Doubles, trial: Callable[[int], float], most: int
) -> dict[int, float]:
    """The rows that were tried, in order, and their scores. `behaviours` is (rows, axes).

    It stops once a trial is nearly as good as the best that is still expected of any row.
    """
    unit, tried = float(np.abs(promised).max()) or 1.0, dict[int, float]()
    mean, deviation = promised / unit, np.ones(len(promised))
    while len(tried) < min(most, len(promised)):
        hope = mean + CURIOSITY * deviation
        hope[list(tried)] = -np.inf
        row = int(hope.argmax())
        tried[row] = trial(row)
        scores = np.array(list(tried.values())) / unit
        mean, deviation = posterior(behaviours, promised / unit, list(tried), scores)
        if scores.max() >= mean.max() - (1 - ENOUGH) * abs(mean.max()):
            break
    return tried


def posterior(
    points: Doubles, prior: Doubles, rows: list[int], scores: Doubles
) -> tuple[Doubles, Doubles]:
    """The mean and deviation of a Gaussian process with a Matern 5/2 kernel, at all the points."""
    r = np.sqrt(5) * cdist(points, points[rows]) / LENGTH
    kernel = (1 + r + r**2 / 3) * np.exp(-r)
    weights = np.linalg.solve(kernel[rows] + NOISE * np.eye(len(rows)), kernel.T).T
    variance = 1 - (weights * kernel).sum(axis=1)
    return prior + weights @ (scores - prior[rows]), np.sqrt(variance.clip(0))
