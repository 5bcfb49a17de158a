"""A buffer that keeps the latest examples."""

from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from ...agents.networks.devices import as_array
from ...core.checks import check_integer
from ...core.memory import require_memory
from ...core.storage import Arrays
from ...envs import Positions

Example = TypeVar("Example", bound=tuple[Any, ...])


class ReplayBuffer(Generic[Example]):
    """A ring of fixed size, so memory stops growing once it is full.

    Args:
        kind: A `NamedTuple` class, whose fields are arrays with a row for each example. The first
            examples settle their shapes and types. To store positions, use their `states`.
    """

    def __init__(self, kind: type[Example], capacity: int) -> None:
        if not hasattr(kind, "_fields"):
            raise ValueError(f"a buffer's kind must be a NamedTuple class, not {kind!r}")
        self._kind: Any = kind
        self.capacity = check_integer("capacity", capacity, 1, 2**62)
        self._rings: Arrays = {}
        self._added = 0

    def __len__(self) -> int:
        return min(self._added, self.capacity)

    def add(self, examples: Example) -> None:
        """Copy them in, over the oldest."""
        fields = self._checked(examples)
        count = len(next(iter(fields.values())))
        dropped = max(0, count - self.capacity)
        first = (self._added + dropped) % self.capacity
        for name, field in fields.items():
            to_end, wrapped = np.split(field[dropped:], [self.capacity - first])
            self._rings[name][first : first + len(to_end)] = to_end
            self._rings[name][: len(wrapped)] = wrapped
        self._added += count

    def sample(self, count: int, seed: np.random.Generator | int | None = None) -> Example:
        """Examples drawn uniformly, with replacement."""
        if not len(self):
            raise ValueError("the buffer is empty: add examples first")
        return self.aged(np.random.default_rng(seed).integers(len(self), size=count))

    def aged(self, ages: np.ndarray) -> Example:
        """The examples of these ages, which count from 0 for the newest."""
        if np.size(ages) and not 0 <= np.min(ages) <= np.max(ages) < len(self):
            raise ValueError(f"ages must be from 0 to {len(self) - 1}")
        return self._kind(**self._at(self._added - 1 - ages))

    def snapshot(self) -> Arrays:
        """The examples, oldest first."""
        return self._at(np.arange(self._added - len(self), self._added))

    def restore(self, arrays: Arrays) -> None:
        """Hold just the examples of a snapshot. Other arrays beside them are ignored."""
        self._added = 0
        if arrays.keys() & self._kind._fields:
            self.add(self._kind(*(arrays[name] for name in self._kind._fields)))

    def _at(self, numbers: np.ndarray) -> Arrays:
        places = numbers % self.capacity
        return {name: ring.take(places, axis=0) for name, ring in self._rings.items()}

    def _checked(self, examples: Example) -> Arrays:
        if not isinstance(examples, self._kind):
            raise ValueError(f"expected {self._kind.__name__}, not {type(examples).__name__}")
        if any(isinstance(field, Positions) for field in examples):
            raise ValueError("a buffer holds arrays: store positions.states")
        fields = dict(zip(self._kind._fields, map(as_array, examples), strict=True))
        rows = next(iter(fields.values())).shape[:1]
        for name, field in fields.items():
            wanted = rows + self._rings.get(name, field).shape[1:]
            if field.shape != wanted or not rows:
                raise ValueError(f"{name} has shape {field.shape}, not {wanted or '(examples,)'}")
        if not self._rings:
            size = sum(each.itemsize * np.prod(each.shape[1:]) for each in fields.values())
            require_memory(f"a buffer_size of {self.capacity:,}", self.capacity * float(size))
            self._rings = {
                name: np.zeros((self.capacity, *field.shape[1:]), field.dtype)
                for name, field in fields.items()
            }
        return fields


def take_rows(fields: Sequence[np.ndarray], rows: np.ndarray) -> list[np.ndarray]:
    return [field.take(rows, axis=0) for field in fields]
