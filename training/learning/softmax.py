"""The softmax over the legal moves, as a policy gradient needs it. On a CPU it takes one pass."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...agents.networks.base import MASKED_LOGIT
from ...agents.search.sampling import list_allowed
from ...envs.jit import entry_without_game


def log_probabilities_and_entropies(
    logits: Tensor, masks: Tensor, actions: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the log-probability of each position's action, and the entropy of its policy."""
    if logits.is_cpu and logits.dtype == torch.float32 and logits.shape == masks.shape:
        outputs: Any = _FusedSoftmax.apply(logits, masks, actions)
        return outputs

    log_policy = logits.masked_fill(~masks, MASKED_LOGIT).log_softmax(dim=1)
    entropies = -(log_policy.exp() * log_policy).sum(dim=1)
    log_probabilities = log_policy.gather(1, actions[:, None])[:, 0]
    return log_probabilities, entropies


class _FusedSoftmax(torch.autograd.Function):
    """Computes both results and their derivatives at once, and visits only the legal moves."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, masks: Tensor, actions: Tensor) -> Any:
        results = torch.empty(2, len(logits))
        ctx.derivatives = torch.zeros(2, *logits.shape)
        _softmax_with_derivatives(
            logits.detach().contiguous().numpy(),
            masks.contiguous().numpy(),
            actions.contiguous().numpy(),
            results.numpy(),
            ctx.derivatives.numpy(),
            np.empty(logits.shape[1], np.uint32),
        )
        return results[0], results[1]

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        log_probability_gradient, entropy_gradient = gradients
        logit_gradient = ctx.derivatives[0] * log_probability_gradient[:, None]
        logit_gradient.addcmul_(ctx.derivatives[1], entropy_gradient[:, None])
        return logit_gradient, None, None


@entry_without_game
def _softmax_with_derivatives(
    logits: np.ndarray,
    masks: np.ndarray,
    actions: np.ndarray,
    results: np.ndarray,
    derivatives: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Compute each action's log-probability and each policy's entropy, with their derivatives.

    With p the policy and z the logits, the derivatives by the logit of a move m are:

        of the log-probability    (1 if m is the action, else 0) - p[m]
        of the entropy            -p[m] * (z[m] - the mean of z under p)

    Args:
        logits: (positions, actions)
        masks: (positions, actions), true for the legal moves.
        actions: (positions,)
        results: (2, positions). It receives the log-probabilities, and then the entropies.
        derivatives: (2, positions, actions), all zero. It receives theirs, in the same order.
        scratch: (actions,), for a list of the legal moves.
    """
    for row in range(len(logits)):
        row_logits = logits[row]
        of_log_probability = derivatives[0, row]
        of_entropy = derivatives[1, row]
        moves, highest = list_allowed(masks[row], row_logits, scratch)

        # Logits are taken relative to the highest, so that no exponential overflows.
        total = np.float32(0)
        weighted_logits = np.float32(0)
        for move in moves:
            weight = math.exp(row_logits[move] - highest)
            of_log_probability[move] = weight
            total += weight
            weighted_logits += weight * (row_logits[move] - highest)
        mean_logit = weighted_logits / total

        to_minus_probability = np.float32(-1) / total
        for move in moves:
            of_log_probability[move] *= to_minus_probability
            of_entropy[move] = of_log_probability[move] * (row_logits[move] - highest - mean_logit)
        of_log_probability[actions[row]] += 1

        results[0, row] = row_logits[actions[row]] - highest - math.log(total)
        results[1, row] = math.log(total) - mean_logit
