"""Gumbel AlphaZero: an iteration plays some moves of self-play, and learns from earlier games."""

import numpy as np

from ...agents.networks import Network
from ...agents.storage import Arrays, prefixed, section
from ..algorithm import describe_games
from ..config import TrainConfig
from .learner import Learner
from .players import LocalPlayers, RemotePlayers
from .replay import ReplayBuffer


class AlphaZero:
    def __init__(self, config: TrainConfig, network: Network) -> None:
        self.config, self.network, game = config, network, network.game
        self.learner = Learner(self.network, config.learner)
        self.buffer = ReplayBuffer(game, config.selfplay.children, config.learner.buffer_size)
        self.players = (RemotePlayers if config.backend == "ray" else LocalPlayers)(config, network)

    def iterate(self, iteration: int, spent: float) -> dict[str, float]:
        selfplay, learner = self.config.selfplay, self.config.learner
        positions = selfplay.games * selfplay.moves
        steps = max(1, round(learner.reuse * min(positions, len(self.buffer)) / learner.batch_size))
        metrics: dict[str, float] = {}

        def learn() -> None:
            if len(self.buffer):
                random = np.random.default_rng([self.config.seed, iteration])
                metrics.update(self.learner.learn(self.buffer, steps, spent, random))

        finished, about_play = self.players.play(iteration, learn)
        for games in finished:
            self.buffer.add(games.examples)
        lengths = np.concatenate([games.lengths for games in finished])
        metrics |= describe_games(lengths, np.concatenate([games.rewards for games in finished]))
        return metrics | about_play | {"buffer_size": len(self.buffer)}

    def snapshot(self) -> Arrays:
        return (
            prefixed("learner", self.learner.optimiser.snapshot())
            | prefixed("buffer", self.buffer.snapshot())
            | prefixed("games", self.players.snapshot())
        )

    def restore(self, arrays: Arrays) -> None:
        self.learner.optimiser.restore(section("learner", arrays))
        self.buffer.restore(section("buffer", arrays))
        self.players.restore(section("games", arrays))
