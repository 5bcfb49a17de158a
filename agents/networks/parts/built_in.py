"""The base classes of the built-in networks: further heads, and a compiled form."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor, nn

from ....envs import Positions
from ....envs.jit import entry_without_game
from ..base import Evaluate, Network, check_positions

Outputs = tuple[Tensor, Tensor] | tuple[Tensor, Tensor, dict[str, Tensor]]
"""Logits and values, and the further heads if there are any."""

_HEAD_SUFFIX = "_head"  # Torch refuses a layer that is called like one of its methods.


class Body(NamedTuple):
    """What a network computes before its further heads."""

    features: Tensor  # (positions, any): the last hidden layer.
    logits: Tensor  # (positions, actions)
    values: Tensor  # (positions, seats)


def gated(sums: Tensor) -> Tensor:
    """Return the first half of the last axis times the second half, whose entries are the *gates*.

    This is the bilinear layer of Dauphin et al. (2017). It has a term for each pair of its inputs,
    which ReLUs are slow to learn.
    """
    first_half, gates = sums.chunk(2, dim=-1)
    return first_half * gates


class Heads(nn.ModuleDict):
    """A linear layer on the features for each of `network.heads`.

    A network makes them last, so that adding one leaves its other initial weights as they were.
    """

    def __init__(self, features: int, sizes: dict[str, int]) -> None:
        super().__init__()
        for name in sorted(sizes):
            self[name + _HEAD_SUFFIX] = nn.Linear(features, sizes[name])

    def forward(self, features: Tensor, logits: Tensor, values: Tensor) -> Outputs:
        """Return the logits and the values, followed by the heads if there are any."""
        heads = {name.removesuffix(_HEAD_SUFFIX): layer(features) for name, layer in self.items()}
        return (logits, values, heads) if heads else (logits, values)


class BuiltInNetwork(Network):
    """A network that takes further heads from its settings. A subclass writes `_body`."""

    heads: Heads

    def forward(self, *inputs: Tensor) -> Outputs:
        """Return logits, values and any further heads, for the tensors that `inputs` makes."""
        return self.heads(*self._body(*inputs))

    def features(self, positions: Positions) -> Tensor:
        """Return the last hidden layer (positions, any), from which the heads are computed."""
        check_positions(positions, self.game)
        with self._autocast():
            return self._body(*self._input_tensors(positions)).features.float()

    def _body(self, *args: Any, **kwargs: Any) -> Body:
        raise NotImplementedError


class CompilableNetwork(BuiltInNetwork):
    """A network with a compiled form, which plays in its place on a CPU and has no further heads.

    A subclass writes `_compiled_form`, and ends its constructor with `_record_structure`.
    """

    def evaluators(self) -> Callable[[], Evaluate]:
        """Return a maker of evaluators, which is the same object until the weights change."""
        if not self._is_compilable():
            return super().evaluators()
        checksums = self._checksums()
        compiled = self._compiled
        if compiled is None or compiled.checksums != checksums:
            compiled = _Compiled(checksums, self._compiled_form())
            self._compiled = compiled
        return compiled.make_evaluator

    def frozen_evaluators(self) -> Callable[[], Evaluate]:
        """Return a maker of evaluators that keep the present weights while the network learns."""
        return self._compiled_form() if self._is_compilable() else super().frozen_evaluators()

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_compiled": None}

    def _compiled_form(self, quantise: bool = True) -> Callable[[], Any]:
        """Pack a copy of the weights, and return a maker of `CompiledEvaluator`s that share it.

        Without `quantise`, they compute in `float32` as torch does, which is slower.
        """
        raise NotImplementedError

    def _record_structure(self) -> None:
        """Note the layers as they are now, which is how the compiled form expects them."""
        self._original_structure = self._structure()
        self._compiled: _Compiled | None = None

    def _is_compilable(self) -> bool:
        """Return whether the compiled form would compute what torch does."""
        return (
            self.device.type == "cpu"
            and not self.mixed_precision
            and self.reward == "outcome"
            and self._structure() == self._original_structure
        )

    def _structure(self) -> list[Any]:
        """Describe all that a user may change besides the weights: layers, hooks and shapes."""
        layers = [(type(module), _is_customised(module)) for module in self.modules()]
        shapes = [(weights.shape, weights.dtype) for weights in self.parameters()]
        return layers + shapes

    def _checksums(self) -> list[int]:
        """Return a checksum of each parameter. Torch's counters miss changes through `.data`."""
        arrays = (weights.detach().numpy() for weights in self.parameters())
        vectors = [array.ravel().view(np.uint32) for array in arrays]
        checksum = _checksum.unchecked(vectors[0])
        return [checksum(vector) for vector in vectors]


class _Compiled(NamedTuple):
    """A compiled form, with the checksums of the weights from which it was packed."""

    checksums: list[int]
    make_evaluator: Callable[[], Evaluate]


def _is_customised(module: nn.Module) -> bool:
    return bool("forward" in vars(module) or module._forward_hooks or module._forward_pre_hooks)


@entry_without_game
def _checksum(words: np.ndarray) -> int:
    """Return a sum of `uint32`s, each times its own odd number, so that any one change shows."""
    total = np.uint64(0)
    for index in range(len(words)):
        multiplier = np.uint32(index * 0x9E3779B2 + 1)
        total += np.uint64(words[index]) * np.uint64(multiplier)
    return int(np.int64(total))
