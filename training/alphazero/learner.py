"""What AlphaZero learns from: examples from the buffer, each turned by a random symmetry."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from ...agents.networks.base import Network
from ...agents.networks.devices import to_device
from ...envs import Game, Positions, action_images
from ..config import TrainConfig
from ..learning.learner import Learner, Lesson
from ..learning.losses import TRIAL_POSITIONS
from ..learning.replay import ReplayBuffer
from ..learning.sharing import share_out
from .examples import Examples
from .losses import Batch, loss

EVALUATIONS_IN_LEARNING = 7  # Of a search, in the time that it takes to learn from a position.


class AlphaZeroLearner(Learner):
    def __init__(self, network: Network, config: TrainConfig) -> None:
        # A last column turns the padding of candidates into itself.
        images = np.pad(action_images(network.game), [(0, 0), (0, 1)], constant_values=-1)
        self._action_images = images
        # It takes threads in proportion to its part of the work. The others play meanwhile.
        work, simulations = (
            EVALUATIONS_IN_LEARNING * config.learner.reuse,
            config.selfplay.simulations,
        )
        part = work / (work + simulations) if config.backend == "local" else 1
        learning = math.ceil(config.threads * part)
        sharing = share_out(config, simulations, config.threads - learning, learning)
        super().__init__(network, config, loss, sharing)

    def lesson(
        self, buffer: ReplayBuffer[Examples], steps: int, random: np.random.Generator
    ) -> Lesson:
        """A row stands for an example's age and a symmetry."""
        game, size = self.network.game, self.config.learner.batch_size
        rows = random.integers(len(buffer) * game.symmetries, size=(steps, size))
        return Lesson(partial(_fetch, game, buffer), list(rows))

    def batch(self, *fields: np.ndarray) -> Batch:
        network, (symmetries, states, candidates, *targets) = self.network, fields
        positions = Positions(network.game, states).transformed(symmetries)
        images = self._action_images[symmetries[:, None], candidates]
        tensors = map(partial(to_device, device=network.device), (images, *targets))
        return Batch(self.config, network, positions, *tensors)

    def made_up(self) -> Sequence[np.ndarray]:
        starts = Positions.start(self.network.game, TRIAL_POSITIONS)
        examples = Examples.allocate(starts.game, self.config.selfplay.children, len(starts))
        examples.states[:], examples.candidates[:] = starts.states, -1
        examples.candidates[:, 0], examples.policy[:, 0] = starts.random_moves(0), 1
        return np.zeros(len(starts), np.int64), *examples


def _fetch(game: Game, buffer: ReplayBuffer[Examples], rows: np.ndarray) -> Sequence[np.ndarray]:
    ages, symmetries = np.divmod(rows, game.symmetries)
    return symmetries, *buffer.aged(ages)
