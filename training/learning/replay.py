"""A replay buffer, which keeps the latest examples."""

import math
from typing import Any, Generic, TypeVar

import numpy as np

from ...agents.networks.devices import as_array
from ...core.checks import check_integer
from ...core.memory import require_memory
from ...core.storage import Arrays
from ...envs import Positions

Example = TypeVar("Example", bound=tuple[Any, ...])


class ReplayBuffer(Generic[Example]):
    """A ring buffer of examples, whose memory stops growing once it is full.

    Args:
        kind: A `NamedTuple` class, whose fields are arrays with a row for each example. The first
            examples settle their shapes and types. To store positions, use their `states`.
        capacity: How many examples it keeps.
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
        """Copy examples into the buffer. Once it is full, they replace the oldest."""
        fields = self._checked_fields(examples)
        if not self._rings:
            self._allocate(fields)

        count = len(next(iter(fields.values())))
        overflow = max(0, count - self.capacity)
        start = (self._added + overflow) % self.capacity
        for name, field in fields.items():
            before_wrap, after_wrap = np.split(field[overflow:], [self.capacity - start])
            self._rings[name][start : start + len(before_wrap)] = before_wrap
            self._rings[name][: len(after_wrap)] = after_wrap
        self._added += count

    def sample(self, count: int, seed: np.random.Generator | int | None = None) -> Example:
        """Return `count` examples, drawn uniformly and with replacement."""
        if not len(self):
            raise ValueError("the buffer is empty: add examples first")
        return self.aged(np.random.default_rng(seed).integers(len(self), size=count))

    def aged(self, ages: np.ndarray) -> Example:
        """Return the examples of the given ages, where 0 is the newest."""
        if np.size(ages) and not 0 <= np.min(ages) <= np.max(ages) < len(self):
            raise ValueError(f"ages must be from 0 to {len(self) - 1}")
        return self._kind(**self._fetch(self._added - 1 - ages))

    def snapshot(self) -> Arrays:
        """Return each field of all the examples by its name, with the oldest example first."""
        return self._fetch(np.arange(self._added - len(self), self._added))

    def restore(self, arrays: Arrays) -> None:
        """Replace the contents with those of a snapshot. Other arrays in it are ignored."""
        self._added = 0
        if arrays.keys() & self._kind._fields:
            self.add(self._kind(**{name: arrays[name] for name in self._kind._fields}))

    def _fetch(self, serial_numbers: np.ndarray) -> Arrays:
        """Return examples by their serial numbers, which count all that were ever added."""
        return take_rows(self._rings, serial_numbers % self.capacity)

    def _checked_fields(self, examples: Example) -> Arrays:
        """Return the fields as arrays, having checked that they fit each other and the buffer."""
        if not isinstance(examples, self._kind):
            raise ValueError(f"expected {self._kind.__name__}, not {type(examples).__name__}")
        if any(isinstance(field, Positions) for field in examples):
            raise ValueError("a buffer holds arrays, so store positions.states, not the positions")

        fields = dict(zip(self._kind._fields, map(as_array, examples), strict=True))
        first_axis = next(iter(fields.values())).shape[:1]
        for name, field in fields.items():
            wanted = first_axis + self._rings.get(name, field).shape[1:]
            if field.shape != wanted or not first_axis:
                raise ValueError(f"{name} has shape {field.shape}, not {wanted or '(examples,)'}")
        return fields

    def _allocate(self, fields: Arrays) -> None:
        row_bytes = sum(field.itemsize * math.prod(field.shape[1:]) for field in fields.values())
        require_memory(f"a buffer_size of {self.capacity:,}", self.capacity * float(row_bytes))
        self._rings = {
            name: np.zeros((self.capacity, *field.shape[1:]), field.dtype)
            for name, field in fields.items()
        }


def take_rows(arrays: Arrays, rows: np.ndarray) -> Arrays:
    """Return a copy of the same rows of each array."""
    return {name: array.take(rows, axis=0) for name, array in arrays.items()}
