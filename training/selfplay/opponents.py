"""Who plays each seat: the current network, a pool of its past snapshots, and fixed agents.

A *seating* (games, seats) holds `CURRENT`, or the number of an opponent. The fixed agents come
first, then any partner, and then the snapshots, whose numbers are never used again.
"""

import numpy as np

from ...agents import make_agent
from ...agents.networks.base import Network, copy_network
from ...agents.networks.model_file import set_weights, weights_of
from ...agents.player import Player
from ...agents.registry import with_threads
from ...agents.search.sampling import draw_moves
from ...core.storage import Arrays, prefixed, section
from ...envs import Positions
from ...envs.kernels.outcomes import share_for
from ..config import OpponentsConfig

CURRENT = -1
GAMES_REMEMBERED = 200  # Roughly, in the running score against a snapshot.
LEAST_WEIGHT = 0.01  # So that a snapshot that seems beaten is still checked on.


class Opponents:
    def __init__(self, network: Network, config: OpponentsConfig) -> None:
        self.network, self.config = network, config
        self.pool: dict[int, Network] = {}
        self.scores: dict[int, float] = {}
        """The learner's running share of the win against each snapshot."""
        self._first_snapshot = len(config.names)

    def make_fixed_players(self) -> list[Player]:
        """Each thread needs its own, since a user's agent need not be safe to share."""
        game, names = self.network.game, self.config.names
        return [Player(name, with_threads(make_agent(name, game, 0), 1)) for name in names]

    def update_pool(self, iteration: int) -> None:
        config = self.config
        if config.pool and (not self.pool or iteration % config.snapshot_every == 0):
            number = max(self.pool, default=self._first_snapshot - 1) + 1
            self.pool[number], self.scores[number] = self.copy(), 1 / self.network.game.sides
            for oldest in list(self.pool)[: -config.pool_size]:
                del self.pool[oldest], self.scores[oldest]

    def draw(self, random: np.random.Generator, games: int) -> np.ndarray:
        """A seating. Against others, the learner has one side."""
        config, game = self.config, self.network.game
        fixed, pool = np.ones(len(config.agents)), np.ones(len(self.pool))
        if config.weighting == "losses":
            pool = np.square(1 - np.array([*self.scores.values()])) + LEAST_WEIGHT
        numbers = np.array([CURRENT, *range(len(fixed)), *self.pool])
        weights = np.r_[
            config.current, config.fixed * fixed / len(fixed), config.pool * pool / pool.sum()
        ]
        others = random.choice(numbers, (games, 1), p=weights / weights.sum())
        places, sides = np.divmod(np.arange(game.seats), game.sides)
        is_own = (sides == random.integers(game.sides, size=(games, 1))) | (others == CURRENT)
        if config.mixed and not is_own.all():
            others = random.choice(numbers[1:], is_own.shape, p=weights[1:] / weights[1:].sum())
        seating = np.where(is_own, CURRENT, others)
        if config.partner is not None:
            kept = random.integers(game.seats // game.sides, size=(games, game.sides))
            seating[is_own & (places != kept[:, sides])] = len(fixed)
        return seating

    def reply(
        self, fixed: list[Player], movers: np.ndarray, positions: Positions, streams: np.ndarray
    ) -> np.ndarray:
        """The move of each of `movers` (positions,), from its own stream; -1 for `CURRENT`."""
        actions = np.full(len(movers), -1)
        for mover in np.unique(movers[movers != CURRENT]).tolist():
            own = movers == mover
            theirs, their_streams = positions[own], streams[own]
            if mover < self._first_snapshot:
                actions[own] = fixed[mover].ask(theirs, their_streams, None)
            else:  # A game may outlast its snapshot.
                network = self.pool.get(mover) or next(iter(self.pool.values()), self.network)
                logits = network.evaluate(theirs)[0]
                actions[own] = draw_moves(theirs.game, logits, theirs.masks(), their_streams)[0]
            streams[own] = their_streams
        return actions

    def note_results(self, seating: np.ndarray, rewards: np.ndarray) -> dict[str, float]:
        """Take in the rewards (games, seats), and return the learner's scores as metrics."""
        own = rewards[np.arange(len(seating)), (seating == CURRENT).argmax(axis=1)]
        shares = share_for(own, self.network.game.sides)
        for number, score in self.scores.items():
            met = shares[(seating == number).any(axis=1)]
            total = GAMES_REMEMBERED * score + met.sum()
            self.scores[number] = total / (GAMES_REMEMBERED + len(met))
        groups = {
            "score_against_pool": seating >= self._first_snapshot,
            "score_against_fixed": (seating != CURRENT) & (seating < len(self.config.agents)),
        }
        return {
            name: float(shares[seats.any(axis=1)].mean())
            for name, seats in groups.items()
            if seats.any()
        }

    def snapshot(self) -> Arrays:
        numbers = np.array([*self.pool], np.int64) - self._first_snapshot
        arrays = {"scores": np.array([*self.scores.values()], float), "numbers": numbers}
        for index, network in enumerate(self.pool.values()):
            arrays |= prefixed(str(index), weights_of(network))
        return arrays

    def restore(self, arrays: Arrays) -> None:
        scores = arrays.get("scores", np.empty(0))
        numbers = (self._first_snapshot + arrays.get("numbers", np.arange(len(scores)))).tolist()
        kept = range(len(scores) if self.config.pool else 0)[-self.config.pool_size :]
        self.scores = {numbers[index]: float(scores[index]) for index in kept}
        self.pool = {numbers[index]: self.copy(section(str(index), arrays)) for index in kept}

    def copy(self, weights: Arrays | None = None) -> Network:
        network = copy_network(self.network).requires_grad_(False)
        if weights:
            set_weights(network, weights)
        return network
