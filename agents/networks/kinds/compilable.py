"""Networks that have a compiled form, which search runs in their place. It has no further heads."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ....envs.contract import Rules
from ....envs.jit import entry
from ..base import Evaluate
from .heads import BuiltInNetwork


class CompilableNetwork(BuiltInNetwork):
    """A subclass ends its constructor with `_compile_with`."""

    def _compile_with(self, pack: Callable[[Any], Callable[[], Evaluate]]) -> None:
        self._pack, self._original = pack, self._structure()
        self._packed: tuple[list[int], Callable[[], Evaluate]] | None = None

    def evaluators(self) -> Callable[[], Evaluate]:
        """The same object for as long as the weights stay the same."""
        if not self._is_compilable():
            return super().evaluators()
        # Torch's own count of changes misses those made through `.data`.
        weights = [each.detach().numpy().ravel().view(np.uint32) for each in self.parameters()]
        checksum = _checksum.unchecked(self.game.rules, weights[0])
        sums = [checksum(self.game.rules, each) for each in weights]
        if self._packed is None or self._packed[0] != sums:
            self._packed = sums, self._pack(self)
        return self._packed[1]

    def frozen_evaluators(self) -> Callable[[], Evaluate]:
        return self._pack(self) if self._is_compilable() else super().frozen_evaluators()

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_packed": None}

    def _is_compilable(self) -> bool:
        is_plain = self.device.type == "cpu" and not self.mixed_precision
        return is_plain and self.reward == "outcome" and self._structure() == self._original

    def _structure(self) -> list[Any]:
        """The compiled form knows nothing of layers, shapes or hooks that a user has changed."""
        layers = [
            (type(each), "forward" in vars(each), each._forward_hooks, each._forward_pre_hooks)
            for each in self.modules()
        ]
        shapes = [(each.shape, each.dtype) for each in self.parameters()]
        return [(kind, any(changes)) for kind, *changes in layers] + shapes


@entry
def _checksum(rules: Rules, words: np.ndarray) -> int:
    """Each `uint32` counts by an odd number of its own, so any one change alters the sum."""
    total = np.uint64(0)
    for index in range(len(words)):
        total += np.uint64(words[index]) * np.uint64(np.uint32(index * 0x9E3779B2 + 1))
    return int(np.int64(total))
