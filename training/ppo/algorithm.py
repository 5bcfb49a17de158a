"""PPO (Schulman et al., 2017): an iteration plays a batch of whole games, then learns from them."""

import numpy as np

from ...agents.networks import Network
from ...agents.storage import Arrays, prefixed, section
from ...agents.threads import map_in_threads
from ...envs.randomness import make_streams
from ..algorithm import describe_games
from ..config import TrainConfig
from .learner import Learner
from .opponents import Opponents
from .rollout import Experience, Rollout, play_out


class PPO:
    def __init__(self, config: TrainConfig, network: Network) -> None:
        self.config, self.network = config, network
        self.threads = min(config.threads, config.selfplay.games)
        self.learner = Learner(network, config)
        self.opponents = Opponents(network, config.opponents, self.threads)

    def iterate(self, iteration: int, spent: float) -> dict[str, float]:
        config, count = self.config, self.config.selfplay.games
        random = np.random.default_rng([config.seed, iteration])
        self.opponents.update_pool(iteration)
        rivals = self.opponents.draw(random, count)
        sides = random.integers(self.network.game.sides, size=count)
        streams = make_streams(config.seed, count, iteration)

        def play(thread: int) -> Rollout:
            games = np.array_split(np.arange(count), self.threads)[thread]
            movers = self.opponents.movers(thread, streams[games[:1]])
            return play_out(
                self.network, movers, rivals[games], sides[games], streams[games], config
            )

        parts, lengths, rewards = zip(
            *map_in_threads(play, range(self.threads), self.threads), strict=True
        )
        experience, rewards = Experience.join(parts), np.concatenate(rewards)
        metrics = describe_games(np.concatenate(lengths), rewards)
        metrics |= self.opponents.note_results(rivals, rewards[np.arange(count), sides])
        if len(experience.actions):
            metrics |= self.learner.learn(experience, spent, random)
        return metrics | {"new_positions": len(experience.actions)}

    def snapshot(self) -> Arrays:
        optimiser = prefixed("learner", self.learner.optimiser.snapshot())
        return optimiser | prefixed("pool", self.opponents.snapshot())

    def restore(self, arrays: Arrays) -> None:
        self.learner.optimiser.restore(section("learner", arrays))
        self.opponents.restore(section("pool", arrays))
