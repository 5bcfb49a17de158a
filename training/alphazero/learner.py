"""Gradient steps on the replay buffer."""

import numpy as np
from torch import Tensor

from ...agents.networks.base import Network
from ...agents.networks.devices import to_device
from ...envs import Positions, action_images
from ..config import TrainConfig
from ..learning.losses import TRIAL_POSITIONS, Objective, mean_terms
from ..learning.optimiser import Optimiser
from ..learning.replay import ReplayBuffer
from .examples import Examples
from .losses import Batch, loss


class Learner:
    def __init__(self, network: Network, config: TrainConfig) -> None:
        self.network, self.config, game = network, config, network.game
        self.optimiser = Optimiser(network, config.learner)
        self.objective = Objective(config.learner.loss, loss)
        self._action_images = action_images(game)

        starts = Positions.start(game, TRIAL_POSITIONS)
        made_up = Examples.allocate(game, config.selfplay.children, len(starts))
        made_up.states[:], made_up.candidates[:] = starts.states, -1
        made_up.candidates[:, 0], made_up.policy[:, 0] = starts.random_moves(0), 1
        self.objective.try_on(self._batch(made_up, np.random.default_rng(0)))

    def learn(
        self, buffer: ReplayBuffer[Examples], steps: int, spent: float, random: np.random.Generator
    ) -> dict[str, float]:
        """Take `steps` steps, with a fraction `spent` of the budget gone; return mean losses."""
        size = self.config.learner.batch_size
        with self.optimiser.learning(spent) as rate:
            batches = (self._batch(buffer.sample(size, random), random) for _ in range(steps))
            taken = [self._step(batch) for batch in batches]
        return mean_terms(taken) | {"learning_rate": rate}

    def _step(self, batch: Batch) -> dict[str, Tensor]:
        terms = self.objective(batch)
        self.optimiser.minimise(terms["loss"])
        return {name: term.detach() for name, term in terms.items()}

    def _batch(self, examples: Examples, random: np.random.Generator) -> Batch:
        network, (states, candidates, *targets) = self.network, examples
        symmetries = random.integers(network.game.symmetries, size=len(states))
        positions = Positions(network.game, states).transformed(symmetries)
        images = np.where(candidates < 0, -1, self._action_images[symmetries[:, None], candidates])
        tensors = (to_device(array, network.device) for array in (images, *targets))
        return Batch(self.config, network, positions, *tensors)
