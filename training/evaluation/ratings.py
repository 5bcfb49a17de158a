"""Bradley-Terry ratings on the Elo scale, fitted jointly, with bootstrap intervals.

A side wins with a chance in proportion to its agent's strength. So with `n` sides, an agent that
faces copies of another expects `s / (s + (n - 1) * t)` of the win.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit

ELO_PER_NAT = 400 / math.log(10)
RESAMPLES = 1000
MAX_NEWTON_STEPS = 200
RESAMPLED_AT_ONCE = 50


class Ratings(NamedTuple):
    elo: np.ndarray  # (agents,)
    low: np.ndarray  # (agents,): the ends of a 95% interval.
    high: np.ndarray


def fit_ratings(
    shares: np.ndarray, sides: int, anchor: int, seed: int = 0, resamples: int = RESAMPLES
) -> Ratings:
    """Ratings with agent `anchor` at 0.

    Args:
        shares: (agents, opponents, openings): the mean share of the win over an opening's games,
            one from each side, against copies of the opponent. The diagonal is ignored.
    """
    agents, _, openings = shares.shape
    played = ~np.eye(agents, dtype=bool)
    # With two sides, each game stands in the table twice: once for each of its players.
    games = (1 if sides == 2 else sides) * played
    shares = np.where(played[..., None], shares, 0)
    # Each agent gets about one imagined game at par, spread over its opponents, which keeps a
    # rating finite after a clean sweep.
    imagined = 1 / (2 * agents)
    for_wins, for_losses = 2 * imagined / sides, 2 * imagined * (1 - 1 / sides)

    wins = games * shares.sum(axis=2) + played * for_wins
    losses = games * (1 - shares).sum(axis=2) + played * for_losses
    best = _maximise_likelihood(wins[None], losses[None], np.zeros((1, agents)), sides, anchor)

    # A Bayesian bootstrap (Rubin, 1981) over openings, since games that share one are not
    # independent. The imagined games are reweighted too, or a sweep would look certain.
    random, samples = np.random.default_rng(seed), []
    for first in range(0, resamples, RESAMPLED_AT_ONCE):
        count = min(RESAMPLED_AT_ONCE, resamples - first)
        weights = random.exponential(size=(count, openings))
        wins = games * np.tensordot(weights, shares, (1, 2))
        losses = games * np.tensordot(weights, 1 - shares, (1, 2))
        wins += played * random.gamma(for_wins, size=wins.shape)
        losses += played * random.gamma(for_losses, size=wins.shape)
        samples.append(_maximise_likelihood(wins, losses, best.repeat(count, 0), sides, anchor))
    low, high = np.quantile(np.concatenate(samples), [0.025, 0.975], axis=0)
    low, high = np.minimum(low, best[0]), np.maximum(high, best[0])
    return Ratings(*(ELO_PER_NAT * each for each in (best[0], low, high)))


def _maximise_likelihood(
    wins: np.ndarray, losses: np.ndarray, start: np.ndarray, sides: int, anchor: int
) -> np.ndarray:
    """(fits, agents): log-strengths, by Newton, from tables of (fits, agents, opponents)."""
    strengths, agents = start.copy(), start.shape[1]
    free = np.flatnonzero(np.arange(agents) != anchor)
    for _ in range(MAX_NEWTON_STEPS):
        lead = strengths[:, :, None] - strengths[:, None, :] - math.log(sides - 1)
        winning, losing = expit(lead), expit(-lead)
        surprise = wins * losing - losses * winning
        gradient = surprise.sum(axis=2) - surprise.sum(axis=1)
        information = (wins + losses) * winning * losing
        information = information + information.transpose(0, 2, 1)
        hessian = np.eye(agents) * (information.sum(axis=2)[:, :, None] + 1e-9) - information
        step = np.linalg.solve(hessian[:, free[:, None], free], gradient[:, free, None])[..., 0]
        largest = np.abs(step).max(axis=1, keepdims=True)
        strengths[:, free] += step / np.maximum(1, largest)  # Long steps can overshoot.
        if largest.max() < 1e-6:
            break
    return strengths
