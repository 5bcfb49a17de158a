"""What all policy-and-value networks share.

Each takes the tensors that its `inputs` method makes from positions, and returns logits
(positions, actions) and values (positions, seats), the mover's first. Callers mask illegal moves.
"""

from collections.abc import Callable
from functools import partial
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from ...envs import Game, Positions
from ...envs.kernels.outcomes import reward_for
from .config import NetworkConfig
from .devices import on_own_stream, to_device

Evaluate = Callable[[Positions], tuple[np.ndarray, np.ndarray]]
"""Gives `float32` logits (positions, actions) and values (positions, seats), the mover's first."""


class Network(nn.Module):
    """By default a network reads the observation, scaled to [0, 1]."""

    input_names: tuple[str, ...] = ("observations",)

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        super().__init__()
        self.game = game
        self.config = config
        self.mixed_precision = False

    def placed(self, device: str, precision: str = "float32") -> Self:
        """Move to a device. With `bfloat16`, the layers compute in it; weights stay `float32`."""
        self.mixed_precision = precision == "bfloat16"
        return self.to(device)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def can_be_compiled(self) -> bool:
        return self.device.type == "cpu" and not self.mixed_precision

    def inputs(self, positions: Positions) -> tuple[np.ndarray, ...]:
        return (np.divide(positions.observations(), self.game.observation_high, dtype=np.float32),)

    def predict(self, positions: Positions) -> tuple[Tensor, Tensor]:
        device = self.device
        inputs = [to_device(array, device) for array in self.inputs(positions)]
        if not self.mixed_precision:
            return self(*inputs)
        with torch.autocast(device.type, torch.bfloat16):
            logits, values = self(*inputs)
        return logits.float(), values.float()

    @torch.inference_mode()
    def evaluate(self, positions: Positions) -> tuple[np.ndarray, np.ndarray]:
        """`predict` for search: arrays, and no gradients."""
        logits, values = self.predict(positions)
        if logits.is_cpu:
            return logits.numpy(), values.numpy()
        outputs = torch.cat([logits, values], dim=1).cpu().numpy()  # One transfer, and one wait.
        return outputs[:, : self.game.actions], outputs[:, self.game.actions :]

    def evaluators(self) -> Callable[[], Evaluate]:
        """Makes the fastest form of `evaluate`, for one thread. Ask again after weights change."""
        return partial(on_own_stream, self.evaluate, self.device)


class ValueHead(nn.Linear):
    """Predicts each side's share of the win, so partners agree and the sides sum to zero."""

    def __init__(self, width: int, game: Game) -> None:
        super().__init__(width, game.sides)
        self.seats = game.seats

    def forward(self, input: Tensor) -> Tensor:
        sides = self.out_features
        # Softmax is many times faster across a long axis than along a short one.
        shares = torch.addmm(self.bias[:, None], self.weight, input.T).float().softmax(dim=0).T
        values = reward_for(shares, sides)
        return values if sides == self.seats else values.repeat(1, self.seats // sides)
