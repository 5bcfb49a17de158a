"""Bradley-Terry ratings on the Elo scale, fitted jointly, with bootstrap intervals.

A side wins with a chance in proportion to its strength. So with `n` sides, an agent that faces
copies of another expects `s / (s + (n - 1) * t)` of the win. A side has its partners' mean rating.
"""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax, stdtrit

from ..arena import lineup_of
from ..statistics import Z_95

ELO_PER_NAT = 400 / math.log(10)
RESAMPLES = 1000
MAX_NEWTON_STEPS = 200
RESAMPLED_AT_ONCE = 20
LEAST_FREEDOM = 3  # The imagined games have a spread of their own.


class Evidence(NamedTuple):
    """Rounds of games. In a round, one line-up plays one opening from every side."""

    lineups: np.ndarray  # (rounds, seats): the agents. Place `p` plays for side `p % sides`.
    wins: np.ndarray  # (rounds, sides): shares of the win, summed over the round's games.
    openings: np.ndarray  # (rounds,): rounds that share one are not independent.
    weights: np.ndarray  # (rounds,): 1, but for repeated rounds, of which only the first counts.


class Ratings(NamedTuple):
    elo: np.ndarray  # (agents,)
    low: np.ndarray  # (agents,): the ends of a 95% interval.
    high: np.ndarray


def expected_shares(elo: np.ndarray, lineups: np.ndarray, sides: int) -> np.ndarray:
    """(lineups, sides)"""
    return softmax(elo[lineups].reshape(len(lineups), -1, sides).mean(axis=1) / ELO_PER_NAT, axis=1)


def fit_ratings(
    evidence: Evidence, agents: int, anchor: int, seed: int = 0, resamples: int = RESAMPLES
) -> Ratings:
    """Ratings with agent `anchor` at 0."""
    (rounds, seats), sides = evidence.lineups.shape, evidence.wins.shape[1]
    # Each agent gets about one imagined game at par, spread over its opponents, which keeps a
    # rating finite after a clean sweep.
    matches = itertools.permutations(range(agents), 2)
    pairs = [lineup_of(seats, sides, one, other, one) for one, other in matches]
    lineups, rows = np.unique([*evidence.lineups, *pairs], axis=0, return_inverse=True)
    rows = rows.ravel()  # NumPy 2.0.0 gives it a second axis.
    imagined = np.zeros((len(lineups), sides))
    imagined[rows[rounds:]] = 1 / (agents * sides)
    imagined, model = imagined.ravel(), _Model(lineups, sides, agents, anchor)

    columns = (sides * rows[:rounds, None] + np.arange(sides)).ravel()
    wins = imagined + np.bincount(columns, evidence.wins.ravel(), len(imagined))
    best = model.fit(wins[None], np.zeros((1, agents)))

    # A Bayesian bootstrap (Rubin, 1981) over openings. The imagined games are reweighted too, or a
    # sweep would look certain.
    weighted, openings = (evidence.weights[:, None] * evidence.wins).ravel(), evidence.openings
    shape = openings.max() + 1, len(imagined)
    by_opening = csr_array((weighted, (openings.repeat(sides), columns)), shape)
    random, samples = np.random.default_rng(seed), []
    for first in range(0, resamples, RESAMPLED_AT_ONCE):
        count = min(RESAMPLED_AT_ONCE, resamples - first)
        wins = random.exponential(size=(count, shape[0])) @ by_opening
        samples.append(
            model.fit(wins + random.gamma(imagined, size=wins.shape), best.repeat(count, 0))
        )
    low, high = np.quantile(np.concatenate(samples), [0.025, 0.975], axis=0, method="weibull")
    # Few openings understate their own spread, which Student's quantile allows for.
    freedom = max(LEAST_FREEDOM, len(np.unique(openings[evidence.weights > 0])) - 1)
    widening = stdtrit(freedom, 0.975) / Z_95
    low = best[0] - widening * np.maximum(0, best[0] - low)
    high = best[0] + widening * np.maximum(0, high - best[0])
    return Ratings(*(ELO_PER_NAT * each for each in (best[0], low, high)))


class _Model:
    """A multinomial logit over the sides of each of some distinct line-ups."""

    def __init__(self, lineups: np.ndarray, sides: int, agents: int, anchor: int) -> None:
        self.sides, self.free = sides, np.flatnonzero(np.arange(agents) != anchor)
        count, seats = lineups.shape
        side_of = sides * np.arange(count)[:, None] + np.arange(seats) % sides
        part = sides / seats
        # From agents to sides; and from pairs of sides in one line-up to pairs of agents.
        self.members = _sparse(part, side_of, lineups, (count * sides, agents))
        self.meetings = _sparse(
            part**2,
            sides * side_of[:, :, None] + np.arange(seats) % sides,
            agents * lineups[:, :, None] + lineups[:, None, :],
            (count * sides**2, agents**2),
        )

    def fit(self, wins: np.ndarray, start: np.ndarray) -> np.ndarray:
        """Log-strengths (fits, agents), by Newton's method, from wins (fits, lineups * sides)."""
        strengths, (fits, agents), free = start.copy(), start.shape, self.free
        wins = wins.reshape(fits, -1, self.sides)
        games = wins.sum(axis=2, keepdims=True)
        for _ in range(MAX_NEWTON_STEPS):
            chances = softmax((strengths @ self.members.T).reshape(wins.shape), axis=2)
            gradient = (wins - games * chances).reshape(fits, -1) @ self.members
            spread = (games * chances)[..., None] * (np.eye(self.sides) - chances[:, :, None, :])
            hessian = (spread.reshape(fits, -1) @ self.meetings).reshape(fits, agents, agents)
            hessian = hessian[:, free[:, None], free] + 1e-9 * np.eye(len(free))
            step = np.linalg.solve(hessian, gradient[:, free, None])[..., 0]
            largest = np.abs(step).max(axis=1, keepdims=True)
            strengths[:, free] += step / np.maximum(1, largest)  # Long steps can overshoot.
            if largest.max() < 1e-6:
                break
        return strengths


def _sparse(value: float, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> Any:
    return csr_array((np.full(rows.size, value), (rows.ravel(), columns.ravel())), shape)
