"""Gradient steps on an iteration's experience."""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
from torch import Tensor

from ...agents.networks.base import Network
from ...agents.networks.devices import flushed_denormals, to_device
from ...agents.search.sampling import sample_moves
from ...core.threads import map_in_threads
from ...envs import Positions
from ...envs.kernels.randomness import make_streams
from ..config import TrainConfig
from ..learning.losses import TRIAL_POSITIONS, Objective, mean_terms
from ..learning.optimiser import Optimiser
from .losses import Batch, loss
from .rollout import Experience

SMALLEST_SHARE = 128  # Of a batch, for one thread.


class Learner:
    def __init__(self, network: Network, config: TrainConfig) -> None:
        self.network, self.config = network, config
        self.optimiser = Optimiser(network, config.learner)
        # Threads share each batch, unless the network keeps running statistics or is on a GPU.
        shareable = network.device.type == "cpu" and not list(network.buffers())
        most = max(1, config.learner.batch_size // SMALLEST_SHARE) if shareable else 1
        self.threads = min(config.threads, most)
        self.objective = Objective(config.learner.loss, loss)

        starts = Positions.start(network.game, TRIAL_POSITIONS)
        actions, chances, values = sample_moves(network, starts, make_streams(0, len(starts)))
        made_up = Experience(starts.states, actions, chances, values.copy(), chances.copy())
        self.objective.try_on(self.batch(made_up))

    def learn(
        self, experience: Experience, spent: float, random: np.random.Generator
    ) -> dict[str, float]:
        advantages, count = experience.advantages, len(experience.actions)
        explained = 1 - advantages.var() / max(experience.returns[:, 0].var(), 1e-8)
        scaled = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        experience = experience._replace(advantages=scaled)

        steps, taken = max(1, round(count / self.config.learner.batch_size)), []
        with self.optimiser.learning(spent) as rate:
            for _ in range(self.config.ppo.epochs):
                for rows in np.array_split(random.permutation(count), steps):
                    taken.append(self._step(experience, rows))
        return mean_terms(taken) | {"explained_variance": float(explained), "learning_rate": rate}

    def batch(self, experience: Experience) -> Batch:
        network = self.network
        tensors = (to_device(array, network.device) for array in experience[1:])
        return Batch(self.config, network, Positions(network.game, experience.states), *tensors)

    def _step(self, experience: Experience, rows: np.ndarray) -> dict[str, Tensor]:
        shares = np.array_split(rows, min(self.threads, len(rows)))
        work = partial(self._gradients, experience, len(rows))
        gradients, parts = zip(*map_in_threads(work, shares, self.threads), strict=True)
        self.optimiser.step(*gradients)
        total: Any = Counter()
        for terms in parts:
            total.update(terms)
        return total

    def _gradients(
        self, experience: Experience, batch_size: int, rows: np.ndarray
    ) -> tuple[tuple[Tensor, ...], dict[str, Tensor]]:
        """What some rows of a batch add to its gradients, and to each term of its loss."""
        share = len(rows) / batch_size
        with flushed_denormals():
            terms = self.objective(self.batch(Experience(*(field[rows] for field in experience))))
            gradients = self.optimiser.gradients(share * terms["loss"])
        return gradients, {name: share * term.detach() for name, term in terms.items()}
