"""Muon (Jordan et al., 2024): momentum, with all of its singular values brought near to 1.

Torch's implementation works in `bfloat16`, for which many CPUs have no instructions.
"""

import torch
from torch import Tensor

MOMENTUM = 0.9
SMALLEST_SIDE = 16  # A narrower matrix has too few directions to even out.
NEWTON_SCHULZ_COEFFICIENTS = 3.4445, -4.775, 2.0315
NEWTON_SCHULZ_STEPS = 5
# The typical root mean square of Adam's update (Liu et al., 2025). One learning rate suits both.
ADAM_UPDATE_SIZE = 0.2


def is_large_matrix(weights: Tensor) -> bool:
    """Return whether the weights are large enough for Muon, with a row for each output channel."""
    return weights.dim() >= 2 and min(weights.flatten(1).shape) >= SMALLEST_SIDE


@torch.no_grad()
def muon_step(
    weights: Tensor, gradient: Tensor, momentum: Tensor, learning_rate: float, weight_decay: float
) -> None:
    """Update the weights of a linear or convolutional layer, and their momentum, in place."""
    momentum.lerp_(gradient, 1 - MOMENTUM)
    nesterov = gradient.lerp(momentum, MOMENTUM).flatten(1)

    rows, columns = nesterov.shape
    update = _orthogonalise(nesterov.T).T if rows > columns else _orthogonalise(nesterov)

    step_size = learning_rate * ADAM_UPDATE_SIZE * max(rows, columns) ** 0.5
    weights.mul_(1 - learning_rate * weight_decay)
    weights.sub_(update.reshape(weights.shape), alpha=step_size)


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Bring the singular values of a wide matrix near to 1, by Newton-Schulz iteration."""
    linear, cubic, quintic = NEWTON_SCHULZ_COEFFICIENTS
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        polynomial = gram.addmm(gram, gram, beta=cubic, alpha=quintic)
        matrix = matrix.addmm(polynomial, matrix, beta=linear)
    return matrix
