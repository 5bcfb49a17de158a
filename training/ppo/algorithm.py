"""PPO (Schulman et al., 2017): an iteration plays a batch of whole games, then learns from them."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ...agents.networks.base import Network
from ...agents.networks.devices import usable_threads
from ...core.storage import Arrays, prefixed, section
from ...envs.kernels.randomness import make_streams
from ..config import TrainConfig
from ..learning.algorithm import describe_games
from ..learning.opponents import Opponents
from .learner import Learner
from .rollout import Experience, RolloutConfig
from .workers import Worker, play_batch, play_on_cluster

if TYPE_CHECKING:
    from ..cluster.actors import Actors


class PPO:
    """The `Algorithm` called `ppo`."""

    def __init__(self, config: TrainConfig, network: Network) -> None:
        self.config, self.network = config, network
        self.threads = min(usable_threads(network.device, config.threads), config.selfplay.games)
        self.learner = Learner(network, config)
        self.opponents = Opponents(network, config.opponents, self.threads)
        self._rollouts = RolloutConfig(config.selfplay.opening_range, config.ppo.gae_lambda)
        self._actors = self._hire_actors() if config.backend == "ray" else None

    def iterate(self, iteration: int, spent: float) -> dict[str, float]:
        config, random = self.config, np.random.default_rng([self.config.seed, iteration])
        self.opponents.update_pool(iteration)
        if self._actors:
            played = play_on_cluster(self._actors, self.opponents, iteration)
        else:
            streams = make_streams(config.seed, config.selfplay.games, iteration)
            played = play_batch(self._rollouts, self.opponents, streams, random, self.threads)

        rollouts, seating, metrics = played
        experience = Experience.join([each.experience for each in rollouts])
        rewards = np.concatenate([each.rewards for each in rollouts])
        metrics |= describe_games(
            np.concatenate([each.games.lengths for each in rollouts]), rewards
        )
        metrics |= self.opponents.note_results(seating, rewards)
        if len(experience.actions):
            metrics |= self.learner.learn(experience, spent, random)
        return metrics | {"new_positions": len(experience.actions)}

    def snapshot(self) -> Arrays:
        optimiser = prefixed("learner", self.learner.optimiser.snapshot())
        return optimiser | prefixed("pool", self.opponents.snapshot())

    def restore(self, arrays: Arrays) -> None:
        self.learner.optimiser.restore(section("learner", arrays))
        self.opponents.restore(section("pool", arrays))

    def _hire_actors(self) -> "Actors":
        from ..cluster.actors import Actors

        config = self.config
        make = partial(Worker, config=self._rollouts, opponents=config.opponents, seed=config.seed)
        return Actors(
            self.network, make, config.selfplay.games, config.actors, config.max_staleness
        )
