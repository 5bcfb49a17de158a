"""Bradley-Terry ratings on the Elo scale, fitted jointly, with bootstrap intervals.

A side wins with a probability in proportion to its strength. So with `n` sides, an agent of
strength `s` that faces copies of one of strength `t` expects `s / (s + (n - 1) * t)` of the win.
A side has its partners' mean rating.
"""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax, stdtrit

from ..arena import match_lineup
from ..statistics import Z_95

ELO_PER_NAT = 400 / math.log(10)
RESAMPLES = 1000
RESAMPLED_AT_ONCE = 20
MIN_DEGREES_OF_FREEDOM = 3  # The prior's imagined games add some variance of their own.

MAX_NEWTON_STEPS = 200
NEWTON_TOLERANCE = 1e-6
RIDGE = 1e-9


class Evidence(NamedTuple):
    """The rounds that ratings are fitted to. In a round, one line-up plays one opening."""

    lineups: np.ndarray
    """(rounds, seats): the agent at each place. Place `p` plays for side `p % sides`."""
    wins: np.ndarray
    """(rounds, sides): each side's shares of the win, summed over one game from each side."""
    openings: np.ndarray
    """(rounds,): each round's opening, as a number. Rounds that share one are not independent."""
    weights: np.ndarray
    """(rounds,): how many independent rounds each counts for. A repeat counts for none."""


class Ratings(NamedTuple):
    """Each agent's rating, and the ends of its 95% interval, as arrays (agents,)."""

    elo: np.ndarray
    low: np.ndarray
    high: np.ndarray


def expected_shares(elo: np.ndarray, lineups: np.ndarray, sides: int) -> np.ndarray:
    """Return the share of the win that ratings predict for each side, as (lineups, sides)."""
    side_ratings = elo[lineups].reshape(len(lineups), -1, sides).mean(axis=1)
    return softmax(side_ratings / ELO_PER_NAT, axis=1)


def fit_ratings(
    evidence: Evidence, agents: int, anchor: int, seed: int = 0, resamples: int = RESAMPLES
) -> Ratings:
    """Fit a rating to each of `agents` agents, with agent number `anchor` at 0."""
    sides = evidence.wins.shape[1]
    tally = _tally(evidence, agents)
    model = _SideLogit(tally.lineups, sides, agents, anchor)
    strengths = model.fit(tally.wins[None], start=np.zeros((1, agents)))[0]

    samples = _bootstrap(model, tally, strengths, seed, resamples)
    low, high = np.quantile(samples, [0.025, 0.975], axis=0, method="weibull")

    # Few openings understate their own spread, which Student's quantile allows for.
    counted_openings = len(np.unique(evidence.openings[evidence.weights > 0]))
    degrees_of_freedom = max(MIN_DEGREES_OF_FREEDOM, counted_openings - 1)
    widening = stdtrit(degrees_of_freedom, 0.975) / Z_95
    low = strengths - widening * np.maximum(0, strengths - low)
    high = strengths + widening * np.maximum(0, high - strengths)
    return Ratings(ELO_PER_NAT * strengths, ELO_PER_NAT * low, ELO_PER_NAT * high)


class _Tally(NamedTuple):
    """Wins summed by *cell*, which is one side of one distinct line-up."""

    lineups: np.ndarray
    """(lineups, seats): the distinct line-ups."""
    prior: np.ndarray
    """(cells,): the wins of the imagined games."""
    wins: np.ndarray
    """(cells,): all wins, with the prior's."""
    wins_by_opening: Any
    """Sparse (openings, cells): the real wins, weighted so that repeats do not count."""


def _tally(evidence: Evidence, agents: int) -> _Tally:
    rounds, seats = evidence.lineups.shape
    sides = evidence.wins.shape[1]

    # As a prior, each agent gets about one imagined tie, spread over its opponents. That keeps a
    # rating finite after a clean sweep.
    imagined = [
        match_lineup(seats, sides, agent, opponent, partner=agent)
        for agent, opponent in itertools.permutations(range(agents), 2)
    ]
    lineups, lineup_ids = np.unique([*evidence.lineups, *imagined], axis=0, return_inverse=True)
    lineup_ids = lineup_ids.ravel()  # NumPy 2.0.0 gives it a second axis.
    prior = np.zeros((len(lineups), sides))
    prior[lineup_ids[rounds:]] = 1 / (agents * sides)
    prior = prior.ravel()

    cells = (sides * lineup_ids[:rounds, None] + np.arange(sides)).ravel()
    wins = prior + np.bincount(cells, evidence.wins.ravel(), minlength=len(prior))
    weighted_wins = evidence.weights[:, None] * evidence.wins
    shape = evidence.openings.max() + 1, len(prior)
    by_opening = _sparse(weighted_wins, evidence.openings.repeat(sides), cells, shape)
    return _Tally(lineups, prior, wins, by_opening)


def _bootstrap(
    model: "_SideLogit", tally: _Tally, strengths: np.ndarray, seed: int, resamples: int
) -> np.ndarray:
    """Return log-strengths (resamples, agents) from Rubin's Bayesian bootstrap of the openings."""
    random = np.random.default_rng(seed)
    openings = tally.wins_by_opening.shape[0]
    samples = []
    for first in range(0, resamples, RESAMPLED_AT_ONCE):
        count = min(RESAMPLED_AT_ONCE, resamples - first)
        real_wins = random.exponential(size=(count, openings)) @ tally.wins_by_opening
        # The prior is resampled too, or a clean sweep would look certain.
        imagined_wins = random.gamma(tally.prior, size=real_wins.shape)
        samples.append(model.fit(real_wins + imagined_wins, start=np.tile(strengths, (count, 1))))
    return np.concatenate(samples)


class _SideLogit:
    """A multinomial logit model of which side wins, in each of some distinct line-ups."""

    def __init__(self, lineups: np.ndarray, sides: int, agents: int, anchor: int) -> None:
        self.sides = sides
        self.free_agents = np.flatnonzero(np.arange(agents) != anchor)

        count, seats = lineups.shape
        side_of_seat = np.arange(seats) % sides
        cells = sides * np.arange(count)[:, None] + side_of_seat
        seat_weight = sides / seats  # A side's strength is the mean of its seats'.

        # (cells, agents): how much each agent counts in each side of each line-up.
        self.membership = _sparse(
            np.full(cells.shape, seat_weight), cells, lineups, (count * sides, agents)
        )

        # (pairs of sides in a line-up, pairs of agents): the same for the second derivatives.
        side_pairs = sides * cells[:, :, None] + side_of_seat
        agent_pairs = agents * lineups[:, :, None] + lineups[:, None, :]
        self.pair_membership = _sparse(
            np.full(side_pairs.shape, seat_weight**2),
            side_pairs,
            agent_pairs,
            (count * sides**2, agents**2),
        )

    def fit(self, wins: np.ndarray, start: np.ndarray) -> np.ndarray:
        """Return the likeliest log-strengths (fits, agents) for wins (fits, cells)."""
        strengths = start.copy()
        wins = wins.reshape(len(start), -1, self.sides)
        for _ in range(MAX_NEWTON_STEPS):
            step = self._newton_step(strengths, wins)
            largest = np.abs(step).max(axis=1, keepdims=True)
            strengths[:, self.free_agents] += step / np.maximum(1, largest)  # Long steps overshoot.
            if largest.max() < NEWTON_TOLERANCE:
                break
        return strengths

    def _newton_step(self, strengths: np.ndarray, wins: np.ndarray) -> np.ndarray:
        """Return a step (fits, free agents), given wins (fits, lineups, sides)."""
        fits, agents = strengths.shape
        free = self.free_agents
        logits = (strengths @ self.membership.T).reshape(wins.shape)
        probabilities = softmax(logits, axis=2)
        expected_wins = wins.sum(axis=2, keepdims=True) * probabilities

        gradient = (wins - expected_wins).reshape(fits, -1) @ self.membership
        covariance = expected_wins[..., None] * (np.eye(self.sides) - probabilities[:, :, None, :])
        hessian = covariance.reshape(fits, -1) @ self.pair_membership
        hessian = hessian.reshape(fits, agents, agents)[:, free[:, None], free]
        return np.linalg.solve(hessian + RIDGE * np.eye(len(free)), gradient[:, free, None])[..., 0]


def _sparse(
    entries: np.ndarray, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]
) -> Any:
    """Return a sparse matrix in which entries at the same row and column add up."""
    return csr_array((entries.ravel(), (rows.ravel(), columns.ravel())), shape)
