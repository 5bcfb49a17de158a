"""An exponential moving average of a network's weights, which a run saves as its model."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from ...agents.networks.devices import as_array
from ...core.storage import Arrays


class WeightAverage:
    """The average of the weights after each step, where a step counts `decay` times the next.

    It is corrected for bias, as Adam's moments are, so the initial weights have no part in it.
    """

    def __init__(self, network: nn.Module, decay: float) -> None:
        self._parameters = dict(network.named_parameters())
        self._decay = decay
        self._steps = 0
        self.means: dict[str, Tensor] = {}

    @torch.no_grad()
    def update(self) -> None:
        """Add the network's present weights to the average."""
        self._steps += 1
        newest_fraction = (1 - self._decay) / (1 - self._decay**self._steps)
        for name, weights in self._parameters.items():
            if name in self.means:
                self.means[name].lerp_(weights, newest_fraction)
            elif weights.requires_grad:
                self.means[name] = weights.clone()

    def snapshot(self) -> Arrays:
        """Return the means, and the number of steps that they cover."""
        means = {f"{name}:mean": as_array(mean) for name, mean in self.means.items()}
        return means | {"steps": as_array(self._steps)}

    def restore(self, arrays: Arrays) -> None:
        """Go on from a snapshot, or start again if it is empty."""
        self._steps = int(arrays.get("steps", 0))
        self.means = {
            name: torch.empty_like(weights).copy_(torch.tensor(arrays[f"{name}:mean"]))
            for name, weights in self._parameters.items()
            if f"{name}:mean" in arrays
        }


@contextmanager
def with_weights(network: nn.Module, weights: Mapping[str, Tensor]) -> Iterator[None]:
    """Give the named parameters of a network other values, and put their own back afterwards."""
    parameters = {name: network.get_parameter(name).detach() for name in weights}
    originals = {name: parameter.clone() for name, parameter in parameters.items()}
    try:
        for name, parameter in parameters.items():
            parameter.copy_(weights[name])
        yield
    finally:
        for name, parameter in parameters.items():
            parameter.copy_(originals[name])
