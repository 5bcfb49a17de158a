"""Gradient steps on the replay buffer."""

import numpy as np
import torch

from ..agents.devices import flushed_denormals
from ..agents.networks import Network
from ..agents.storage import Arrays, prefixed, section
from ..envs import Positions
from ..envs.positions import action_images
from .config import LearnerConfig
from .replay import Examples, ReplayBuffer

FINAL_RATE_FRACTION = 0.02
PADDING_LOGIT = -1e9  # Finite, so that a target of 0 times its log-probability stays 0.


class Learner:
    def __init__(self, network: Network, config: LearnerConfig) -> None:
        self.network, self.config = network, config
        self.optimiser = torch.optim.AdamW(
            network.parameters(), config.learning_rate, weight_decay=config.weight_decay, fused=True
        )
        self._action_images = action_images(network.game)

    def learn(
        self, buffer: ReplayBuffer, steps: int, spent: float, random: np.random.Generator
    ) -> dict[str, float]:
        """Take `steps` steps, with a fraction `spent` of the budget gone; return mean losses."""
        # Constant for the first half of the run, then down in a straight line.
        rate = self.config.learning_rate * max(FINAL_RATE_FRACTION, min(1, 2 * (1 - spent)))
        self.optimiser.param_groups[0]["lr"] = rate
        with flushed_denormals():
            batches = (buffer.sample(random, self.config.batch_size) for _ in range(steps))
            means = torch.stack([self._step(batch, random) for batch in batches]).mean(dim=0)
        if not all(tensor.sum().isfinite() for tensor in (means, *self.network.parameters())):
            raise FloatingPointError("the loss is no longer finite")
        return {
            "policy_loss": float(means[0]),
            "value_loss": float(means[1]),
            "learning_rate": rate,
        }

    def _step(self, batch: Examples, random: np.random.Generator) -> torch.Tensor:
        policy_loss, value_loss = self._losses(batch, random)
        self.optimiser.zero_grad()
        (policy_loss + self.config.value_weight * value_loss).backward()
        self.optimiser.step()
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
            torch.from_numpy(array).to(logits.device)
            for array in (images, batch.candidates < 0, batch.policy, batch.values)
        )
        # The softmax is over the searched moves only: the target says nothing about the others.
        log_policy = logits.gather(1, candidates).masked_fill(padding, PADDING_LOGIT).log_softmax(1)
        return -(policy * log_policy).sum(dim=1).mean(), (values - targets).square().mean()

    def snapshot(self) -> Arrays:
        """The optimiser's state."""
        arrays: Arrays = {}
        for index, state in self.optimiser.state_dict()["state"].items():
            moments = {name: tensor.cpu().numpy() for name, tensor in state.items()}
            arrays |= prefixed(f"optimiser/{index}", moments)
        return arrays

    def restore(self, arrays: Arrays) -> None:
        saved = self.optimiser.state_dict()
        for index in saved["param_groups"][0]["params"]:
            if moments := section(f"optimiser/{index}", arrays):
                saved["state"][index] = {name: torch.tensor(each) for name, each in moments.items()}
        self.optimiser.load_state_dict(saved)
