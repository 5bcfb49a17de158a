"""Gradient steps on the replay buffer."""

import numpy as np
import torch

from ...agents.networks.base import Network
from ...agents.networks.devices import to_device
from ...envs import Positions
from ...envs.positions import action_images
from ..config import LearnerConfig
from ..learning.optimiser import MASKED_LOGIT, Optimiser
from .replay import Examples, ReplayBuffer


class Learner:
    def __init__(self, network: Network, config: LearnerConfig) -> None:
        self.network, self.config = network, config
        self.optimiser = Optimiser(network, config)
        self._action_images = action_images(network.game)

    def learn(
        self, buffer: ReplayBuffer, steps: int, spent: float, random: np.random.Generator
    ) -> dict[str, float]:
        """Take `steps` steps, with a fraction `spent` of the budget gone; return mean losses."""
        with self.optimiser.learning(spent) as rate:
            batches = (buffer.sample(random, self.config.batch_size) for _ in range(steps))
            means = torch.stack([self._step(batch, random) for batch in batches]).mean(dim=0)
        self.optimiser.require_finite(means)
        return {
            "policy_loss": float(means[0]),
            "value_loss": float(means[1]),
            "learning_rate": rate,
        }

    def _step(self, batch: Examples, random: np.random.Generator) -> torch.Tensor:
        policy_loss, value_loss = self._losses(batch, random)
        loss = policy_loss + self.config.value_weight * value_loss
        self.optimiser.step(self.optimiser.gradients(loss))
        return torch.stack([policy_loss, value_loss]).detach()

    def _losses(
        self, batch: Examples, random: np.random.Generator
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Cross-entropy of the policy and squared error of the values, under random symmetries."""
        game = self.network.game
        symmetries = random.integers(game.symmetries, size=len(batch.states))
        logits, values = self.network.predict(Positions(game, batch.states).transformed(symmetries))
        images = self._action_images[symmetries[:, None], batch.candidates]
        candidates, padding, policy, targets = (
            to_device(array, logits.device)
            for array in (images, batch.candidates < 0, batch.policy, batch.values)
        )
        # The softmax is over the searched moves only: the target says nothing about the others.
        log_policy = logits.gather(1, candidates).masked_fill(padding, MASKED_LOGIT).log_softmax(1)
        return -(policy * log_policy).sum(dim=1).mean(), (values - targets).square().mean()
