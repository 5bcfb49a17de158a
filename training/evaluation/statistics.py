"""Confidence intervals for scores and rates, which lie between 0 and 1."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
from scipy.special import stdtrit

Z_95 = NormalDist().inv_cdf(0.975)

Interval = tuple[float, float]


def share_interval(shares: np.ndarray, size: float | None = None, z: float = Z_95) -> Interval:
    """Return a 95% interval for the mean of observations between 0 and 1.

    The lower end is a quantile of the Bayesian bootstrap after adding one imagined 0, and the upper
    end after adding one imagined 1. So a clean sweep does not look certain, and neither end misses
    more than about 2.5% of the time. On 0s and 1s alone it is close to Clopper and Pearson's.

    Args:
        shares: The observations, such as each round's mean share of the win.
        size: How many independent observations they amount to. By default, their number.
        z: The normal quantile of the upper end, for a level other than 95%.
    """
    if size is None:
        size = len(shares)
    low = _bootstrap_quantile(shares, size, imagined=0, z=-z)
    high = _bootstrap_quantile(shares, size, imagined=1, z=z)
    mean = float(np.mean(shares))
    return float(np.clip(low, 0, mean)), float(np.clip(high, mean, 1))


def _bootstrap_quantile(shares: np.ndarray, size: float, imagined: float, z: float) -> float:
    """Return a quantile of the mean under Dirichlet weights, from its first three moments."""
    observations = np.append(shares, imagined)
    weights = np.append(np.full(len(shares), size / len(shares)), 1)
    count = size + 1

    mean = np.average(observations, weights=weights)
    second_moment = np.average((observations - mean) ** 2, weights=weights)
    third_moment = np.average((observations - mean) ** 3, weights=weights)
    if second_moment == 0:
        return imagined

    standard_error = math.sqrt(second_moment / (count + 1))
    skew_correction = (z**2 - 1) * third_moment / (3 * second_moment * (count + 2))
    return mean + z * standard_error + skew_correction  # The Cornish-Fisher expansion.


def difference_interval(differences: np.ndarray, size: float) -> Interval:
    """Return a 95% interval for the mean of paired differences, which lie between -1 and 1."""
    low, high = share_interval((1 + differences) / 2, size)
    return 2 * low - 1, 2 * high - 1


def effective_sample_size(game_ids: np.ndarray) -> float:
    """Return how many independent rounds some rounds amount to, given that games may repeat.

    Each column has Kish's (1965) effective sample size, with repeats as weights, and this is the
    mean over the columns.

    Args:
        game_ids: (rounds, games in a round), with equal numbers for equal games.
    """
    sizes = []
    for column in game_ids.T:
        _, repeats = np.unique(column, return_counts=True)
        sizes.append(len(column) ** 2 / np.square(repeats).sum())
    return float(np.mean(sizes))


def mean_interval(estimates: Sequence[float], intervals: Sequence[Interval]) -> Interval:
    """Return a 95% interval for the mean of independent estimates, from their own intervals.

    Near 0 or 1 an interval is lopsided, because the variance changes with the true value. So, as
    in Wilson's interval, the offsets `x` of its ends are read as the roots of
    `x² = spread + skew * x`. In a mean of `k` estimates the spread and the skew both shrink by `k`,
    so the mean's interval is less lopsided than any of its parts.
    """
    count = len(estimates)
    lows, highs = np.transpose(intervals)
    below = np.subtract(estimates, lows)
    above = np.subtract(highs, estimates)
    spreads = below * above
    skews = above - below

    spread = np.mean(spreads) / count
    skew = np.average(skews, weights=spreads if spreads.any() else None) / count
    centre = float(np.mean(estimates) + skew / 2)
    half_width = math.sqrt(spread + skew**2 / 4)
    return max(0.0, centre - half_width), min(1.0, centre + half_width)


def seed_interval(scores: Sequence[float], intervals: Sequence[Interval]) -> Interval | None:
    """Return Student's 95% interval for the mean score of independent runs, or None for one run.

    Runs may tie by chance, so it is never narrower than their own `intervals` make it.
    """
    if len(scores) < 2:
        return None
    mean = float(np.mean(scores))
    standard_error = float(np.std(scores, ddof=1)) / math.sqrt(len(scores))
    half_width = float(stdtrit(len(scores) - 1, 0.975)) * standard_error

    games_low, games_high = mean_interval(scores, intervals)
    low = min(games_low, mean - half_width)
    high = max(games_high, mean + half_width)
    return max(0.0, low), min(1.0, high)
