"""PPO's clipped update, with illegal moves masked."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from ...agents.networks.base import Network
from ...agents.networks.devices import flushed_denormals, to_device
from ...core.threads import map_in_threads
from ...envs import Positions
from ..config import LearnerConfig, PPOConfig
from ..learning.optimiser import MASKED_LOGIT, Optimiser
from .rollout import Experience

STATISTICS = ("policy_loss", "value_loss", "entropy", "kl", "clip_fraction")
SMALLEST_SHARE = 128  # Of a batch, for one thread.


class Learner:
    def __init__(
        self, network: Network, config: LearnerConfig, ppo: PPOConfig, threads: int
    ) -> None:
        self.network, self.config, self.ppo = network, config, ppo
        self.optimiser = Optimiser(network, config)
        # Threads share each batch, unless the network keeps running statistics or is on a GPU.
        shareable = network.device.type == "cpu" and not list(network.buffers())
        most = max(1, config.batch_size // SMALLEST_SHARE) if shareable else 1
        self.threads = min(threads, most)

    def learn(
        self, experience: Experience, spent: float, random: np.random.Generator
    ) -> dict[str, float]:
        advantages, count = experience.advantages, len(experience.actions)
        explained = 1 - advantages.var() / max(experience.returns[:, 0].var(), 1e-8)
        scaled = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        experience = experience._replace(advantages=scaled)

        steps, statistics = max(1, round(count / self.config.batch_size)), []
        with self.optimiser.learning(spent) as rate:
            for _ in range(self.ppo.epochs):
                for batch in np.array_split(random.permutation(count), steps):
                    shares = np.array_split(batch, min(self.threads, len(batch)))
                    work = partial(self._gradients, experience, len(batch))
                    gradients, parts = zip(*map_in_threads(work, shares, self.threads), strict=True)
                    self.optimiser.step(*gradients)
                    statistics.append(torch.stack(parts).sum(dim=0))
        means = torch.stack(statistics).mean(dim=0)
        self.optimiser.require_finite(means)
        metrics = dict(zip(STATISTICS, means.tolist(), strict=True))
        return metrics | {"explained_variance": float(explained), "learning_rate": rate}

    def _gradients(
        self, experience: Experience, batch_size: int, rows: np.ndarray
    ) -> tuple[tuple[Tensor, ...], Tensor]:
        """What some rows of a batch add to its gradients, and to its `STATISTICS`."""
        with flushed_denormals():
            terms = self.terms(Experience(*(field[rows] for field in experience)))
            terms = terms * (len(rows) / batch_size)
            policy_loss, value_loss, entropy = terms[:3]
            loss = policy_loss + self.config.value_weight * value_loss
            loss = loss - self.ppo.entropy_weight * entropy
            return self.optimiser.gradients(loss), terms.detach()

    def terms(self, batch: Experience) -> Tensor:
        """The mean of each of `STATISTICS`."""
        positions, clip = Positions(self.network.game, batch.states), self.ppo.clip
        logits, values = self.network.predict(positions)
        illegal, actions, before, returns, advantages = (
            to_device(array, logits.device) for array in (positions.masks() == 0, *batch[1:])
        )
        log_policy = logits.masked_fill(illegal, MASKED_LOGIT).log_softmax(dim=1)
        log_ratio = log_policy.gather(1, actions[:, None])[:, 0] - before
        ratio = log_ratio.exp()
        gain = torch.minimum(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages)
        return torch.stack(
            [
                -gain.mean(),
                (values - returns).square().mean(),
                -(log_policy.softmax(dim=1) * log_policy).sum(dim=1).mean(),
                (ratio - 1 - log_ratio).mean().detach(),
                ((ratio - 1).abs() > clip).float().mean(),
            ]
        )
