"""AdamW on a schedule, as both algorithms use it."""

import functools
import math
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from ...agents.networks.devices import flushed_denormals
from ...core.storage import Arrays, prefixed, section
from ..config import LearnerConfig

FINAL_RATE_FRACTION = 0.02


class Optimiser:
    """AdamW by the `learner` settings, with a state that goes into a snapshot."""

    def __init__(self, network: nn.Module, config: LearnerConfig) -> None:
        self.network, self.config = network, config
        self.parameters = [each for each in network.parameters() if each.requires_grad]
        self._adam = torch.optim.AdamW(
            self.parameters, config.learning_rate, weight_decay=config.weight_decay, fused=True
        )

    @contextmanager
    def learning(self, spent: float) -> Iterator[float]:
        """A spell of steps with a fraction `spent` of the budget gone. Yields the learning rate.

        That is constant for the first half of a run, and then falls in a straight line.
        """
        rate = self.config.learning_rate * max(FINAL_RATE_FRACTION, min(1, 2 * (1 - spent)))
        self._adam.param_groups[0]["lr"] = rate
        self.network.train()
        try:
            with flushed_denormals():
                yield rate
        finally:
            self.network.eval()
        if not math.isfinite(sum(each.detach().sum() for each in self.parameters)):
            raise FloatingPointError("the loss is no longer finite")

    def minimise(self, loss: Tensor) -> None:
        """Take one step."""
        self.step(self.gradients(loss))

    def gradients(self, loss: Tensor) -> tuple[Tensor, ...]:
        """Several threads may call this at once."""
        return torch.autograd.grad(loss, self.parameters, materialize_grads=True)

    def step(self, *gradients: tuple[Tensor, ...]) -> None:
        """Follow the sum of one or more results of `gradients`."""
        for parameter, (first, *others) in zip(
            self.parameters, zip(*gradients, strict=True), strict=True
        ):
            # The fused step takes a gradient to be laid out like its parameter.
            parameter.grad = functools.reduce(torch.add, others, first).contiguous()
        self._adam.step()

    def snapshot(self) -> Arrays:
        """Its names all start with `optimiser/`."""
        arrays: Arrays = {}
        for index, state in self._adam.state_dict()["state"].items():
            moments = {name: tensor.cpu().numpy() for name, tensor in state.items()}
            arrays |= prefixed(f"optimiser/{index}", moments)
        return arrays

    def restore(self, arrays: Arrays) -> None:
        """Other arrays beside its own are ignored."""
        saved = self._adam.state_dict()
        for index in saved["param_groups"][0]["params"]:
            if moments := section(f"optimiser/{index}", arrays):
                saved["state"][index] = {name: torch.tensor(each) for name, each in moments.items()}
        self._adam.load_state_dict(saved)
