"""Muon (Jordan et al., 2024): momentum, with all its singular values brought near to 1.

Torch's own works in `bfloat16`, for which many CPUs have no instructions.
"""

import torch
from torch import Tensor

MOMENTUM = 0.9
LEAST_SIDE = 16  # A narrower matrix, such as the values', has too few directions to even out.
NEWTON_SCHULZ = 3.4445, -4.775, 2.0315
ITERATIONS = 5
ADAMS_STEP = 0.2  # Its typical root mean square (Liu et al., 2025), so that one rate suits both.


def suits_muon(weights: Tensor) -> bool:
    return weights.dim() == 2 and min(weights.shape) >= LEAST_SIDE


@torch.no_grad()
def muon(weights: Tensor, gradient: Tensor, momentum: Tensor, rate: float, decay: float) -> None:
    nesterov = gradient.lerp(momentum.lerp_(gradient, 1 - MOMENTUM), MOMENTUM)
    is_tall = weights.shape[0] > weights.shape[1]
    step = _orthogonalised(nesterov.T).T if is_tall else _orthogonalised(nesterov)
    weights.mul_(1 - rate * decay).sub_(step, alpha=rate * ADAMS_STEP * max(weights.shape) ** 0.5)


def _orthogonalised(wide: Tensor) -> Tensor:
    wide, (linear, cubic, quintic) = wide / (wide.norm() + 1e-12), NEWTON_SCHULZ
    for _ in range(ITERATIONS):
        gram = wide @ wide.T
        wide = wide.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), wide, beta=linear)
    return wide
