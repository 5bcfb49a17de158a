"""Systematic sampling, which draws each item as nearly its expected number of times as can be."""

import numpy as np


def systematic_counts(expected: np.ndarray, offset: float) -> np.ndarray:
    """Return how many times each item is drawn: its `expected` count, rounded up or down.

    The items lie end to end on a line, each as long as its expected count. Points are placed on
    the line one apart, from `offset` on, and an item is drawn once for each point that it covers.
    With an offset that is uniform between 0 and 1, the counts are right on average.
    """
    points_so_far = np.ceil(np.cumsum(expected, dtype=float) - offset)
    return np.diff(points_so_far, prepend=0)
