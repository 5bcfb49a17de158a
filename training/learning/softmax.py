"""What a policy gradient needs of the softmax over the legal moves. On a CPU, in one pass."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...agents.networks.base import MASKED_LOGIT
from ...agents.search.sampling import list_allowed
from ...envs import Game
from ...envs.contract import Rules
from ...envs.jit import entry


def log_probabilities_and_entropies(
    game: Game, logits: Tensor, masks: Tensor, actions: Tensor
) -> tuple[Tensor, Tensor]:
    if logits.is_cpu and logits.dtype == torch.float32 and logits.shape == masks.shape:
        outputs: Any = _Fused.apply(logits, masks, actions, game)
        return outputs
    log_policy = logits.masked_fill(~masks, MASKED_LOGIT).log_softmax(dim=1)
    entropies = -(log_policy.exp() * log_policy).sum(dim=1)
    return log_policy.gather(1, actions[:, None])[:, 0], entropies


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, masks: Tensor, actions: Tensor, game: Game) -> Any:
        outputs, ctx.slopes = torch.empty(2, len(logits)), torch.zeros(2, *logits.shape)
        tensors = logits.detach(), masks, actions, outputs, ctx.slopes
        arrays: list[Any] = [each.contiguous().numpy() for each in tensors]
        _fused(game.rules, *[*arrays, np.empty(game.actions, np.uint32)])
        return outputs[0], outputs[1]

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        first = ctx.slopes[0] * gradients[0][:, None]
        return first.addcmul_(ctx.slopes[1], gradients[1][:, None]), None, None, None


@entry
def _fused(
    rules: Rules,
    logits: np.ndarray,  # (positions, actions)
    masks: np.ndarray,  # (positions, actions)
    actions: np.ndarray,  # (positions,)
    outputs: np.ndarray,  # (2, positions): the action's log-probability, and the entropy.
    slopes: np.ndarray,  # (2, positions, actions): their gradients. It starts as zeros.
    spare: np.ndarray,  # (actions,)
) -> None:
    for row in range(len(logits)):
        own, of_action, of_entropy = logits[row], slopes[0, row], slopes[1, row]
        moves, highest = list_allowed(masks[row], own, spare)
        total = mean = np.float32(0)
        for move in moves:
            weight = of_action[move] = math.exp(own[move] - highest)
            total, mean = total + weight, mean + weight * (own[move] - highest)
        mean, scale = mean / total, np.float32(-1) / total
        for move in moves:
            of_action[move] *= scale
            of_entropy[move] = of_action[move] * (own[move] - highest - mean)
        of_action[actions[row]] += 1
        outputs[0, row] = own[actions[row]] - highest - math.log(total)
        outputs[1, row] = math.log(total) - mean
