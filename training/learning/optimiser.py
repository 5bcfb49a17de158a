"""AdamW on a schedule, as both algorithms use it."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ...agents.networks.base import Network
from ...agents.networks.devices import flushed_denormals
from ...core.storage import Arrays, prefixed, section
from ..config import LearnerConfig

FINAL_RATE_FRACTION = 0.02
MASKED_LOGIT = -1e9  # Finite, so that a probability of 0 times its logarithm stays 0.


class Optimiser:
    def __init__(self, network: Network, config: LearnerConfig) -> None:
        self.network, self.config = network, config
        self.parameters = [each for each in network.parameters() if each.requires_grad]
        self._adam = torch.optim.AdamW(
            self.parameters, config.learning_rate, weight_decay=config.weight_decay, fused=True
        )

    @contextmanager
    def learning(self, spent: float) -> Iterator[float]:
        """A spell of steps with a fraction `spent` of the budget gone. Yields the learning rate."""
        # Constant for the first half of the run, then down in a straight line.
        rate = self.config.learning_rate * max(FINAL_RATE_FRACTION, min(1, 2 * (1 - spent)))
        self._adam.param_groups[0]["lr"] = rate
        self.network.train()
        try:
            with flushed_denormals():
                yield rate
        finally:
            self.network.eval()

    def gradients(self, loss: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Several threads may call this at once."""
        return torch.autograd.grad(loss, self.parameters, materialize_grads=True)

    def step(self, *gradients: tuple[torch.Tensor, ...]) -> None:
        """Follow the sum of one or more results of `gradients`."""
        for parameter, (first, *others) in zip(
            self.parameters, zip(*gradients, strict=True), strict=True
        ):
            # The fused step takes a gradient to be laid out like its parameter.
            parameter.grad = functools.reduce(torch.add, others, first).contiguous()
        self._adam.step()

    def require_finite(self, losses: torch.Tensor) -> None:
        if not torch.stack([each.sum() for each in (losses, *self.parameters)]).isfinite().all():
            raise FloatingPointError("the loss is no longer finite")

    def snapshot(self) -> Arrays:
        arrays: Arrays = {}
        for index, state in self._adam.state_dict()["state"].items():
            moments = {name: tensor.cpu().numpy() for name, tensor in state.items()}
            arrays |= prefixed(f"optimiser/{index}", moments)
        return arrays

    def restore(self, arrays: Arrays) -> None:
        saved = self._adam.state_dict()
        for index in saved["param_groups"][0]["params"]:
            if moments := section(f"optimiser/{index}", arrays):
                saved["state"][index] = {name: torch.tensor(each) for name, each in moments.items()}
        self._adam.load_state_dict(saved)
