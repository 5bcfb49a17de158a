"""Whom PPO plays: the current network, a pool of its past snapshots, and fixed agents."""

import copy
from functools import partial

import numpy as np

from ...agents import make_agent
from ...agents.networks.base import Network
from ...agents.networks.model_file import set_weights, weights_of
from ...agents.player import Player
from ...agents.registry import with_threads
from ...core.storage import Arrays, prefixed, section
from ...envs import Positions
from ...envs.kernels.outcomes import share_for
from ..config import OpponentsConfig
from .rollout import CURRENT, Mover, sample_moves

GAMES_REMEMBERED = 200  # Roughly, in the running score against a snapshot.
LEAST_WEIGHT = 0.01  # So that a snapshot that seems beaten is still checked on.


class Opponents:
    """A rival is `CURRENT`, or an index into the fixed agents followed by the pool."""

    def __init__(self, network: Network, config: OpponentsConfig, threads: int) -> None:
        self.network, self.config = network, config
        self.pool: list[Network] = []
        self.scores = np.empty(0)
        """The learner's running share of the win against each snapshot."""
        # Each thread has its own, since a user's agent need not be safe to share.
        names = config.agents if config.fixed else []
        self._fixed = [
            [Player(name, with_threads(make_agent(name, network.game, 0), 1)) for name in names]
            for _ in range(threads)
        ]
        self._first_snapshot = len(names)

    def update_pool(self, iteration: int) -> None:
        config = self.config
        if config.pool and (not self.pool or iteration % config.snapshot_every == 0):
            self.pool = [*self.pool, self._copy()][-config.pool_size :]
            self.scores = np.append(self.scores, 1 / self.network.game.sides)[-config.pool_size :]

    def draw(self, random: np.random.Generator, games: int) -> np.ndarray:
        """A rival for each game."""
        config, pool = self.config, np.ones(len(self.pool))
        if config.weighting == "losses":
            pool = np.square(1 - self.scores) + LEAST_WEIGHT
        fixed = np.ones(self._first_snapshot)
        shares = [
            [config.current],
            config.fixed * fixed / len(fixed),
            config.pool * pool / pool.sum(),
        ]
        weights = np.concatenate(shares)
        return CURRENT + random.choice(len(weights), games, p=weights / weights.sum())

    def movers(self, thread: int, stream: np.ndarray) -> list[Mover]:
        for player in self._fixed[thread]:
            player.begin(stream)
        fixed = [partial(player.ask, histories=None) for player in self._fixed[thread]]
        return [*fixed, *(partial(_sampled, snapshot) for snapshot in self.pool)]

    def note_results(self, rivals: np.ndarray, rewards: np.ndarray) -> dict[str, float]:
        """Take in the learner's reward in each game, and return its scores as metrics."""
        shares = share_for(rewards, self.network.game.sides)
        for index in range(len(self.pool)):
            own = shares[rivals == self._first_snapshot + index]
            total = GAMES_REMEMBERED * self.scores[index] + own.sum()
            self.scores[index] = total / (GAMES_REMEMBERED + len(own))
        in_pool = rivals >= self._first_snapshot
        groups = {
            "score_against_pool": in_pool,
            "score_against_fixed": ~in_pool & (rivals != CURRENT),
        }
        return {name: float(shares[games].mean()) for name, games in groups.items() if games.any()}

    def snapshot(self) -> Arrays:
        arrays = {"scores": self.scores}
        for index, network in enumerate(self.pool):
            arrays |= prefixed(str(index), weights_of(network))
        return arrays

    def restore(self, arrays: Arrays) -> None:
        self.scores = arrays["scores"].copy()
        count = len(self.scores)
        self.pool = [self.copy_with(section(str(index), arrays)) for index in range(count)]

    def renumber(self, rivals: np.ndarray, places: list[int | None]) -> np.ndarray:
        """Rivals from an earlier pool, whose snapshots are now at `places`, or gone if None."""
        first = self._first_snapshot
        now = [first + (len(self.pool) if place is None else place) for place in places]
        return np.array([*range(CURRENT, first), *now])[rivals.astype(np.int64) - CURRENT]

    def copy_with(self, weights: Arrays) -> Network:
        set_weights(network := self._copy(), weights)
        return network

    def _copy(self) -> Network:
        return copy.deepcopy(self.network).requires_grad_(False)


def _sampled(network: Network, positions: Positions, streams: np.ndarray) -> np.ndarray:
    return sample_moves(network, positions, streams)[0]
