"""Gumbel AlphaZero: an iteration plays some moves of self-play, and learns from earlier games."""

from functools import partial

import numpy as np

from ...agents.networks.base import Network
from ...core.storage import Arrays, prefixed, section
from ..config import TrainConfig
from ..learning.algorithm import describe_games
from .learner import Learner
from .replay import ReplayBuffer
from .workers import LocalWorkers, RemoteWorkers, Worker


class AlphaZero:
    def __init__(self, config: TrainConfig, network: Network) -> None:
        self.config, self.network, game = config, network, network.game
        self.learner = Learner(self.network, config.learner)
        self.buffer = ReplayBuffer(game, config.selfplay.children, config.learner.buffer_size)
        self.workers = _workers(config, network)

    def iterate(self, iteration: int, spent: float) -> dict[str, float]:
        selfplay, learner = self.config.selfplay, self.config.learner
        positions = min(selfplay.games * selfplay.moves, len(self.buffer))
        steps = max(1, round(learner.reuse * positions / learner.batch_size))
        random = np.random.default_rng([self.config.seed, iteration])
        with self.workers.playing(iteration) as finish_playing:
            metrics = self.learner.learn(self.buffer, steps, spent, random) if positions else {}
            finished, about_play = finish_playing()

        for games in finished:
            self.buffer.add(games.examples)
        lengths = np.concatenate([games.lengths for games in finished])
        metrics |= describe_games(lengths, np.concatenate([games.rewards for games in finished]))
        metrics["new_simulations"] = about_play["new_positions"] * selfplay.simulations
        return metrics | about_play | {"buffer_size": len(self.buffer)}

    def snapshot(self) -> Arrays:
        return (
            prefixed("learner", self.learner.optimiser.snapshot())
            | prefixed("buffer", self.buffer.snapshot())
            | prefixed("games", self.workers.snapshot())
        )

    def restore(self, arrays: Arrays) -> None:
        self.learner.optimiser.restore(section("learner", arrays))
        self.buffer.restore(section("buffer", arrays))
        self.workers.restore(section("games", arrays))


def _workers(config: TrainConfig, network: Network) -> LocalWorkers | RemoteWorkers:
    if config.backend == "local":
        return LocalWorkers(network, config.selfplay, config.seed, config.threads)
    from ..cluster.actors import Actors

    make = partial(Worker, config=config.selfplay, seed=config.seed)
    return RemoteWorkers(
        Actors(network, make, config.selfplay.games, config.actors, config.max_staleness)
    )
