"""An exponential moving average of a network's weights, which is then the run's model."""

from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from ...agents.networks.devices import as_array
from ...core.storage import Arrays

_of_each_network: "WeakKeyDictionary[nn.Module, WeightAverage]" = WeakKeyDictionary()


class WeightAverage:
    """Each step counts `decay` times as much as the next. The weights before the first do not."""

    def __init__(self, network: nn.Module, decay: float) -> None:
        self.parameters, self.decay = dict(network.named_parameters()), decay
        self.means: dict[str, Tensor] = {}
        self._steps = 0
        _of_each_network[network] = self

    @torch.no_grad()
    def update(self) -> None:
        self._steps += 1
        share = (1 - self.decay) / (1 - self.decay**self._steps)
        for name, weights in self.parameters.items():
            if name in self.means:
                self.means[name].lerp_(weights, share)
            elif weights.requires_grad:
                self.means[name] = weights.clone()

    def snapshot(self) -> Arrays:
        means = {f"{name}:mean": as_array(each) for name, each in self.means.items()}
        return means | {"steps": as_array(self._steps)}

    def restore(self, arrays: Arrays) -> None:
        self._steps = int(arrays.get("steps", 0))
        self.means = {
            name: torch.empty_like(weights).copy_(torch.tensor(arrays[f"{name}:mean"]))
            for name, weights in self.parameters.items()
            if f"{name}:mean" in arrays
        }


@contextmanager
def averaged(network: nn.Module) -> Iterator[bool]:
    """Within this, the network has the average of its weights. Yields whether it has one."""
    average = _of_each_network.get(network)
    pairs = (
        [(average.parameters[name], it) for name, it in average.means.items()] if average else []
    )
    live = [weights.detach().clone() for weights, _ in pairs]
    try:
        for weights, mean in pairs:
            weights.detach().copy_(mean)
        yield bool(pairs)
    finally:
        for (weights, _), before in zip(pairs, live, strict=True):
            weights.detach().copy_(before)
