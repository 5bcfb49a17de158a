"""PPO's loss."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..learning import losses
from ..learning.losses import MASKED_LOGIT


@dataclass
class Batch(losses.Batch):
    """The learner's own moves."""

    actions: Tensor
    """`int64` (positions,): the move that was played."""
    log_probabilities: Tensor
    """(positions,): of that move, when it was played."""
    returns: Tensor
    """(positions, seats): the target for the values, the mover's first."""
    advantages: Tensor
    """(positions,): normalised over the iteration."""


def loss(logits: Tensor, values: Tensor, batch: Batch) -> dict[str, Tensor]:
    """The clipped objective over the legal moves, the values' squared error, and entropy."""
    ppo, advantages = batch.config.ppo, batch.advantages
    log_policy = logits.masked_fill(~batch.masks, MASKED_LOGIT).log_softmax(dim=1)
    log_ratio = log_policy.gather(1, batch.actions[:, None])[:, 0] - batch.log_probabilities
    ratio = log_ratio.exp()
    gain = torch.minimum(ratio * advantages, ratio.clamp(1 - ppo.clip, 1 + ppo.clip) * advantages)
    policy_loss, value_loss = -gain.mean(), (values - batch.returns).square().mean()
    entropy = -(log_policy.softmax(dim=1) * log_policy).sum(dim=1).mean()
    total = policy_loss + batch.config.learner.value_weight * value_loss
    return {
        "loss": total - ppo.entropy_weight * entropy,
        "policy_loss": policy_loss,
        "value_loss": value_loss,
        "entropy": entropy,
        "kl": (ratio - 1 - log_ratio).mean(),
        "clip_fraction": ((ratio - 1).abs() > ppo.clip).float().mean(),
    }
