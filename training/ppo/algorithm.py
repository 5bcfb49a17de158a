"""PPO (Schulman et al., 2017): an iteration plays a batch of whole games, then learns from them."""

import numpy as np

from ...agents.networks import Network
from ...agents.storage import Arrays, prefixed, section
from ...envs.randomness import make_streams
from ..algorithm import describe_games
from ..config import TrainConfig
from .learner import Learner
from .opponents import Opponents
from .players import RemotePlayers, play_games
from .rollout import Experience


class PPO:
    def __init__(self, config: TrainConfig, network: Network) -> None:
        self.config, self.network = config, network
        self.threads = min(config.threads, config.selfplay.games)
        self.learner = Learner(network, config)
        self.opponents = Opponents(network, config.opponents, self.threads)
        self._remote = RemotePlayers(config, self.opponents) if config.backend == "ray" else None

    def iterate(self, iteration: int, spent: float) -> dict[str, float]:
        config, random = self.config, np.random.default_rng([self.config.seed, iteration])
        self.opponents.update_pool(iteration)
        if self._remote:
            played = self._remote.play(iteration)
        else:
            streams = make_streams(config.seed, config.selfplay.games, iteration)
            played = play_games(config, self.opponents, streams, random, self.threads)

        rollouts, rivals, sides, metrics = played
        experience = Experience.join([each.experience for each in rollouts])
        rewards = np.concatenate([each.rewards for each in rollouts])
        metrics |= describe_games(
            np.concatenate([each.games.lengths for each in rollouts]), rewards
        )
        metrics |= self.opponents.note_results(rivals, rewards[np.arange(len(sides)), sides])
        if len(experience.actions):
            metrics |= self.learner.learn(experience, spent, random)
        return metrics | {"new_positions": len(experience.actions)}

    def snapshot(self) -> Arrays:
        optimiser = prefixed("learner", self.learner.optimiser.snapshot())
        return optimiser | prefixed("pool", self.opponents.snapshot())

    def restore(self, arrays: Arrays) -> None:
        self.learner.optimiser.restore(section("learner", arrays))
        self.opponents.restore(section("pool", arrays))
