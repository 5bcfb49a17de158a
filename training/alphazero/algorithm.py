"""Gumbel AlphaZero: an iteration plays some moves of self-play, and learns from earlier games."""

from functools import partial

import numpy as np

from ...agents.networks.base import Network, usable_threads
from ...core.storage import Arrays, prefixed, section
from ...core.threads import crew_of
from ..config import TrainConfig
from ..learning.algorithm import describe_games
from ..learning.opponents import Opponents
from ..learning.replay import ReplayBuffer
from .examples import Examples
from .learner import AlphaZeroLearner
from .selfplay import check_selfplay_fits
from .workers import LocalWorkers, RemoteWorkers, Worker


class AlphaZero:
    """The `Algorithm` called `alphazero`."""

    def __init__(self, config: TrainConfig, network: Network) -> None:
        self.config, self.network = config, network
        self.learner = AlphaZeroLearner(network, config)
        self.advice, self._learn = self.learner.sharing.advice, self.learner.learn
        if config.learners_in_use > 1:
            from ..cluster.learners import Learners

            self._learn = Learners(self.learner).learn
        self.buffer = ReplayBuffer(Examples, config.learner.buffer_size)
        self.buffer.add(Examples.allocate(network.game, config.selfplay.children, 0))
        self.opponents = Opponents(network, config.opponents, self.learner.sharing.playing)
        self.workers = _workers(config, self.opponents)

    def iterate(self, iteration: int, spent: float) -> dict[str, float]:
        selfplay, learner = self.config.selfplay, self.config.learner
        positions = min(selfplay.games * selfplay.moves, len(self.buffer))
        steps = max(1, round(learner.reuse * positions / learner.batch_size))
        random = np.random.default_rng([self.config.seed, iteration])
        self.opponents.update_pool(iteration)
        with crew_of(usable_threads(self.network, self.config.threads)) as crew:
            finish_playing = self.workers.play(iteration, crew, crew.size - self.learner.shares)
            metrics = {}
            if positions:
                metrics = self._learn(self.learner.lesson(self.buffer, steps, random), spent, crew)
            games, seating, about_play = finish_playing()

        is_own = games.examples.candidates[:, 0] >= 0
        self.buffer.add(games.examples if is_own.all() else games.examples.take(is_own))
        metrics |= describe_games(games.lengths, games.rewards)
        metrics |= self.opponents.note_results(seating, games.rewards)
        return metrics | about_play | {"buffer_size": len(self.buffer)}

    def snapshot(self) -> Arrays:
        return self.volatile_snapshot() | prefixed("buffer", self.buffer.snapshot())

    def volatile_snapshot(self) -> Arrays:
        """What an iteration that fails may have changed. It fills the buffer last."""
        return (
            prefixed("learner", self.learner.optimiser.snapshot())
            | prefixed("pool", self.opponents.snapshot())
            | self.workers.snapshot()
        )

    def restore(self, arrays: Arrays) -> None:
        self.learner.optimiser.restore(section("learner", arrays))
        if examples := section("buffer", arrays):
            self.buffer.restore(examples)
        self.opponents.restore(section("pool", arrays))
        self.workers.restore(arrays)


def _workers(config: TrainConfig, opponents: Opponents) -> LocalWorkers | RemoteWorkers:
    selfplay, network = config.selfplay, opponents.network
    if config.backend == "local":
        check_selfplay_fits(network.game, selfplay)
        return LocalWorkers(opponents, selfplay, config.seed)
    from ..cluster.actors import Actors

    make = partial(Worker, config=selfplay, opponents=config.opponents, seed=config.seed)
    actors = Actors(network, make, selfplay.games, config.actors, config.max_staleness)
    return RemoteWorkers(actors, opponents)
