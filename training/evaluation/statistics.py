"""Confidence intervals."""

import math
from statistics import NormalDist

import numpy as np
from scipy.special import stdtrit

Z_95 = NormalDist().inv_cdf(0.975)


def share_interval(shares: np.ndarray) -> tuple[float, float]:
    """A 95% interval for the mean of independent observations between 0 and 1.

    It is the normal interval after adding z²/2 imagined observations of 0 and as many of 1, so it
    stays honest after a clean sweep. On 0s and 1s alone it is Agresti and Coull's (1998).
    """
    imagined = Z_95**2 / 2
    count = len(shares) + 2 * imagined
    mean = (float(np.sum(shares)) + imagined) / count
    variance = (float(np.sum(np.square(shares))) + imagined) / count - mean**2
    half_width = Z_95 * math.sqrt(variance / count)
    return max(0.0, mean - half_width), min(1.0, mean + half_width)


def seed_interval(scores: np.ndarray) -> tuple[float, float] | None:
    """Student's 95% interval for the mean score of independent runs, if there are at least two."""
    if len(scores) < 2:
        return None
    half_width = stdtrit(len(scores) - 1, 0.975) * scores.std(ddof=1) / math.sqrt(len(scores))
    return max(0.0, float(scores.mean() - half_width)), min(1.0, float(scores.mean() + half_width))
