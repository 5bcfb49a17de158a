"""AlphaZero's loss."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from ..learning import losses
from ..learning.losses import MASKED_LOGIT


@dataclass
class Batch(losses.Batch):
    """Examples from the buffer, each turned by a random symmetry."""

    candidates: Tensor
    """`int64` (positions, children): the moves that were searched, padded with -1."""
    candidate_policy: Tensor
    """(positions, children): the target over those moves."""
    values: Tensor
    """(positions, seats): the target, the mover's first."""

    @cached_property
    def policy(self) -> Tensor:
        """(positions, actions): the target, with 0 for each move that was not searched."""
        zeros = torch.zeros_like(self.masks, dtype=torch.float32)
        return zeros.scatter_add(1, self.candidates.clamp(min=0), self.candidate_policy)


def loss(logits: Tensor, values: Tensor, batch: Batch) -> dict[str, Tensor]:
    """The policy's cross-entropy, and the values' squared error.

    The softmax is over the searched moves only, since the target says nothing about the others.
    """
    searched = logits.gather(1, batch.candidates.clamp(min=0))
    log_policy = searched.masked_fill(batch.candidates < 0, MASKED_LOGIT).log_softmax(dim=1)
    policy_loss = -(batch.candidate_policy * log_policy).sum(dim=1).mean()
    value_loss = (values - batch.values).square().mean()
    total = policy_loss + batch.config.learner.value_weight * value_loss
    return {"loss": total, "policy_loss": policy_loss, "value_loss": value_loss}
