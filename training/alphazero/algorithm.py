"""Gumbel AlphaZero: one iteration plays some moves of self-play and learns from earlier games.

The two run side by side. The players use the weights, and the learner the buffer, as they were
when the iteration began, so the result does not depend on which thread gets ahead.
"""

import copy
from collections import deque
from collections.abc import Callable
from functools import partial

import numpy as np

from ...agents.networks import Network
from ...agents.storage import Arrays, prefixed, section
from ...agents.threads import map_in_threads
from ...envs.randomness import make_streams
from ..algorithm import describe_games
from ..config import TrainConfig
from .learner import Learner
from .replay import ReplayBuffer
from .selfplay import FinishedGames, SelfPlay


class AlphaZero:
    def __init__(self, config: TrainConfig, network: Network) -> None:
        self.config, self.network, game = config, network, network.game
        self.learner = Learner(self.network, config.learner)
        self.buffer = ReplayBuffer(game, config.selfplay.children, config.learner.buffer_size)
        self._player = copy.deepcopy(self.network).requires_grad_(False)
        streams = make_streams(config.seed, config.selfplay.games)
        self._shards = [
            SelfPlay(game, config.selfplay, part)
            for part in np.array_split(streams, min(config.threads, len(streams)))
        ]

    def iterate(self, iteration: int, spent: float) -> dict[str, float]:
        selfplay, learner = self.config.selfplay, self.config.learner
        self._player.load_state_dict(self.network.state_dict())
        positions = selfplay.games * selfplay.moves
        steps = max(1, round(learner.reuse * min(positions, len(self.buffer)) / learner.batch_size))
        metrics: dict[str, float] = {}
        results: list[list[FinishedGames]] = [[] for _ in self._shards]

        # A shard goes to the back of the queue after each move, so that all advance evenly and
        # every thread has one to take when the learner is done.
        jobs: deque[Callable[[], None]] = deque()

        def learn() -> None:
            random = np.random.default_rng([self.config.seed, iteration])
            metrics.update(self.learner.learn(self.buffer, steps, spent, random))

        def play(shard: int) -> None:
            results[shard].append(self._shards[shard].step(self._player.evaluate))
            if len(results[shard]) < selfplay.moves:
                jobs.append(partial(play, shard))

        def work(_: int) -> None:
            while True:
                try:
                    job = jobs.popleft()
                except IndexError:
                    return
                job()

        jobs.extend([learn] if len(self.buffer) else [])
        jobs.extend(partial(play, shard) for shard in range(len(self._shards)))
        map_in_threads(work, range(self.config.threads), self.config.threads)

        finished = [games for shard in results for games in shard]
        for games in finished:
            self.buffer.add(games.examples)
        lengths = np.concatenate([games.lengths for games in finished])
        metrics |= describe_games(lengths, np.concatenate([games.rewards for games in finished]))
        return metrics | {"new_positions": positions, "buffer_size": len(self.buffer)}

    def snapshot(self) -> Arrays:
        shards = [shard.snapshot() for shard in self._shards]
        games = {name: np.concatenate([shard[name] for shard in shards]) for name in shards[0]}
        return (
            prefixed("learner", self.learner.optimiser.snapshot())
            | prefixed("buffer", self.buffer.snapshot())
            | prefixed("games", games)
        )

    def restore(self, arrays: Arrays) -> None:
        self.learner.optimiser.restore(section("learner", arrays))
        self.buffer.restore(section("buffer", arrays))
        for name, array in section("games", arrays).items():
            parts = np.array_split(array, len(self._shards))
            for shard, part in zip(self._shards, parts, strict=True):
                shard.snapshot()[name][:] = part
