"""Self-play at tables where some seats may be taken by others."""

from functools import partial

import numpy as np

from ...agents.networks.base import Evaluate
from ...core.storage import Arrays
from ...envs.kernels.randomness import draw_below
from ..config import SelfPlayConfig
from ..learning.foresight import foreseeing
from ..learning.opponents import CURRENT, Opponents
from .selfplay import FinishedGames, SelfPlay


class PlayInCompany(SelfPlay):
    """One game for each of `streams`, on one thread. A rival's example has no candidates."""

    def __init__(
        self, config: SelfPlayConfig, streams: np.ndarray, opponents: Opponents, thread: int
    ) -> None:
        network, count = opponents.network, len(streams)
        self.opponents, self.thread = opponents, thread
        self.seating = np.full((count, network.game.seats), CURRENT)
        super().__init__(
            network.game, config, streams, reward=network.reward, threads=1, games=count
        )

    def play(self, evaluate: Evaluate) -> tuple[FinishedGames, np.ndarray]:
        """`step`, and the seating of the games that it ends."""
        seating, positions = self.seating.copy(), self.positions
        if (seating == CURRENT).all():
            finished = self.step(evaluate)
            return finished, seating[self.lengths == 0]

        games, reply = np.arange(len(seating)), partial(self.opponents.reply, self.thread)
        movers, now = seating[games, positions.players], (games, self.lengths)
        self.moves[now] = reply(movers, positions, self.streams)
        self.history.states[now], self.history.candidates[now] = positions.states, -1

        games, foresees = games[movers == CURRENT], self.opponents.config.foresee
        tables = seating[games] if foresees else np.full_like(seating[games], CURRENT)
        for seats in np.unique(tables, axis=0):
            own, looking = games[(tables == seats).all(axis=1)], evaluate
            if (seats != CURRENT).any():
                looking = foreseeing(evaluate, reply, seats, self._random(own), self._for_points)
            streams = self.streams[own]
            found = self.search.run(looking, positions[own], streams=streams)
            self.streams[own] = streams
            self._note(own, found)
        return self._advance(), seating[self.lengths == 0]

    def begin_iteration(self) -> None:
        self.simulations = 0
        self.opponents.begin(self.thread, self.streams[:1].copy())

    def _arrays(self) -> Arrays:
        return super()._arrays() | {"seating": self.seating}

    def _restart(self, games: np.ndarray) -> None:
        super()._restart(games)
        self.seating[games] = CURRENT
        if self.opponents.config.has_others and len(games):
            self.seating[games] = self.opponents.draw(self._random(games), len(games))

    def _random(self, games: np.ndarray) -> np.random.Generator:
        first = self.streams[games[0] : games[0] + 1]
        return np.random.default_rng(draw_below(first, 2**31 - 1))
