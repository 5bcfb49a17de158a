"""What the compiled networks share, besides their dense layers."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import nn

from ....envs import Game, Positions
from ....envs.contract import Rules
from ....envs.jit import Routine, inline
from ....envs.kernels.calls import caller
from .vectors import TILE_ROWS, pack_layer, padded

BLOCK = 4 * TILE_ROWS  # Rows that go through the layers together, within the fastest cache.


def packed(*parts: Any) -> np.ndarray:
    """One layer for `apply_layer`, with the outputs of several `nn.Linear`s side by side."""
    weight = torch.cat([part.weight for part in parts])
    bias = torch.cat([part.bias for part in parts])
    return pack_layer(weight.detach().numpy(), bias.detach().numpy())


def stacked(layers: nn.ModuleList) -> np.ndarray:
    stack = np.stack([packed(layer) for layer in layers])
    return padded(stack.reshape(-1, stack.shape[-1])).reshape(stack.shape)


def observation_scales(game: Game) -> np.ndarray:
    """(observation size,): the factors that bring a flattened observation to [0, 1]."""
    return np.reciprocal(game.observation_high.ravel().clip(1), dtype=np.float32)


class CompiledEvaluator:
    """For one thread. It calls `kernel(rules, weights, space, states, logits, values)`.

    Search calls it directly, by its `address`, so it must return an `int`: how many it answered.
    """

    def __init__(self, kernel: Routine[...], rules: Rules, weights: Any, space: Any) -> None:
        self.rules, self.weights, self.space = rules, weights, space
        outputs = np.empty((1, 1), np.float32)
        self._example = rules, weights, space, np.empty((1, 1), np.int64), outputs, outputs
        self.address = kernel.address(*self._example)

    @cached_property
    def _call(self) -> Callable[..., int]:
        return caller(self.address, *self._example)

    def __call__(self, positions: Positions) -> tuple[np.ndarray, np.ndarray]:
        if positions.game.rules != self.rules:
            raise ValueError(f"this network is for another game than {positions.game.name}")
        states = positions.checked_states()
        logits = np.empty((len(states), self.rules.actions), np.float32)
        values = np.empty((len(states), self.rules.seats), np.float32)
        self._call(self.rules, self.weights, self.space, states, logits, values)
        return logits, values


@inline
def relu(number: np.float32) -> np.float32:
    return np.float32(0) if number < 0 else number


@inline
def rectify(matrix: np.ndarray, rows: int) -> None:
    for row in range(rows):
        for column in range(matrix.shape[1]):
            matrix[row, column] = relu(matrix[row, column])


@inline
def write_values(rules: Rules, shares: np.ndarray, values: np.ndarray) -> None:
    """`ValueHead`: `values` (seats,) from each side's logit in `shares`, which it overwrites."""
    highest, total = np.float32(-np.inf), np.float32(0)
    for side in range(rules.sides):
        highest = max(highest, shares[side])
    for side in range(rules.sides):
        shares[side] = math.exp(shares[side] - highest)
        total += shares[side]
    for seat in range(rules.seats):
        values[seat] = (rules.sides * shares[seat % rules.sides] / total - 1) / (rules.sides - 1)
