"""Confidence intervals."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
from scipy.special import stdtrit

Z_95 = NormalDist().inv_cdf(0.975)

Interval = tuple[float, float]


def share_interval(
    shares: np.ndarray, size: float | None = None, z: float = Z_95
) -> tuple[float, float]:
    """A 95% interval for the mean of observations between 0 and 1.

    It is the normal interval after adding z²/2 imagined observations of 0 and as many of 1, so it
    stays honest after a clean sweep. On 0s and 1s alone it is Agresti and Coull's (1998).

    Args:
        size: How many independent observations they amount to. By default, their number.
    """
    imagined, size = z**2 / 2, len(shares) if size is None else size
    count = size + 2 * imagined
    mean = (size * float(np.mean(shares)) + imagined) / count
    variance = (size * float(np.mean(np.square(shares))) + imagined) / count - mean**2
    half_width = z * math.sqrt(variance / count)
    return max(0.0, mean - half_width), min(1.0, mean + half_width)


def difference_interval(differences: np.ndarray, size: float) -> tuple[float, float]:
    """`share_interval`, for paired differences of shares."""
    low, high = share_interval((1 + differences) / 2, size)
    return 2 * low - 1, 2 * high - 1


def effective_sample_size(games: np.ndarray) -> float:
    """How many independent rounds some rounds amount to, given that games may repeat.

    `games` (rounds, games in a round) has equal numbers for equal games. Each place in the round
    has Kish's (1965) effective sample size, with repeats as weights, and this is their mean.
    """
    repeats = (np.unique(place, return_counts=True)[1] for place in games.T)
    return float(np.mean([len(games) ** 2 / np.square(each).sum() for each in repeats]))


def mean_interval(values: Sequence[float], intervals: Sequence[Interval]) -> Interval:
    """For the mean of independent measurements, from their own intervals (Zou and Donner, 2008)."""
    below, above = np.linalg.norm(np.subtract(intervals, np.c_[values]), axis=0) / len(values)
    return float(np.mean(values) - below), float(np.mean(values) + above)


def seed_interval(scores: Sequence[float], intervals: Sequence[Interval]) -> Interval | None:
    """Student's 95% interval for the mean score of independent runs, if there are at least two.

    Runs may tie by chance, so it is never narrower than their own `intervals` make it.
    """
    if len(scores) < 2:
        return None
    mean, spread = float(np.mean(scores)), float(np.std(scores, ddof=1))
    half_width = float(stdtrit(len(scores) - 1, 0.975)) * spread / math.sqrt(len(scores))
    low, high = mean_interval(scores, intervals)
    return max(0.0, min(low, mean - half_width)), min(1.0, max(high, mean + half_width))
