"""PPO (Schulman et al., 2017): an iteration plays a batch of whole games, then learns from them."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ...agents.networks.base import Network, usable_threads
from ...core.storage import Arrays, prefixed, section
from ...core.threads import crew_of
from ...envs.kernels.randomness import make_streams
from ..config import TrainConfig
from ..learning.algorithm import describe_games
from ..learning.opponents import Opponents
from .learner import PPOLearner
from .rollout import Experience, RolloutConfig
from .workers import Worker, play_batch, play_on_cluster

if TYPE_CHECKING:
    from ..cluster.actors import Actors


class PPO:
    """The `Algorithm` called `ppo`."""

    def __init__(self, config: TrainConfig, network: Network) -> None:
        self.config, self.network = config, network
        self.learner = PPOLearner(network, config)
        self.advice, self._learn = self.learner.sharing.advice, self.learner.learn
        if config.learners_in_use > 1:
            from ..cluster.learners import Learners

            self._learn = Learners(self.learner).learn
        self.opponents = Opponents(network, config.opponents, self.learner.sharing.playing)
        self._rollouts = RolloutConfig(config.selfplay.opening_range, config.ppo.gae_lambda)
        self._actors = self._hire_actors() if config.backend == "ray" else None

    def iterate(self, iteration: int, spent: float) -> dict[str, float]:
        config, random = self.config, np.random.default_rng([self.config.seed, iteration])
        self.opponents.update_pool(iteration)
        with crew_of(usable_threads(self.network, config.threads)) as crew:
            if self._actors:
                played = play_on_cluster(self._actors, self.opponents, iteration)
            else:
                streams = make_streams(config.seed, config.selfplay.games, iteration)
                played = play_batch(self._rollouts, self.opponents, streams, random, crew)
            rollouts, seating, metrics = played
            experience = Experience.join([each.experience for each in rollouts])
            if len(experience.actions):
                metrics |= self._learn(self.learner.lesson(experience, random), spent, crew)
                unexplained = experience.advantages.var() / max(
                    experience.returns[:, 0].var(), 1e-8
                )
                metrics["explained_variance"] = float(1 - unexplained)

        lengths = np.concatenate([each.games.lengths for each in rollouts])
        rewards = np.concatenate([each.rewards for each in rollouts])
        metrics |= describe_games(lengths, rewards) | self.opponents.note_results(seating, rewards)
        return metrics | {"new_positions": len(experience.actions)}

    def snapshot(self) -> Arrays:
        optimiser = prefixed("learner", self.learner.optimiser.snapshot())
        return optimiser | prefixed("pool", self.opponents.snapshot())

    volatile_snapshot = snapshot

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
