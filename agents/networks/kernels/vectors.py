"""Aligned arrays, and the operations on vectors that kernels share."""

from typing import Any

import numpy as np

from ....envs.jit import inline, unordered
from .simd import LANES, add_scaled_lanes

CACHE_LINE = 64


def aligned_zeros(rows: int, columns: int, dtype: Any = np.float32) -> np.ndarray:
    """Return a matrix that starts on a cache line, with columns padded to a multiple of `LANES`."""
    size = rows * (columns + -columns % LANES)
    item_bytes = np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE // item_bytes, dtype)
    first = (-memory.ctypes.data % CACHE_LINE) // item_bytes
    return memory[first : first + size].reshape(rows, -1)


def aligned_copy(matrix: np.ndarray) -> np.ndarray:
    """Return a copy of a matrix in `aligned_zeros`."""
    rows, columns = matrix.shape
    copy = aligned_zeros(rows, columns, matrix.dtype)
    copy[:, :columns] = matrix
    return copy


@unordered
def sum_of_squares(vector: np.ndarray) -> np.float32:
    """Return the square of a vector's L2 norm."""
    total = np.float32(0)
    for index in range(len(vector)):
        total += vector[index] * vector[index]
    return total


@inline
def add_scaled(factor: Any, source: np.ndarray, target: np.ndarray) -> None:
    """Do `target += factor * source`, for short `float32` vectors that do not overlap."""
    blocks = len(source) // LANES
    for block in range(blocks):
        add_scaled_lanes(factor, source, target, LANES * block)
    for index in range(LANES * blocks, len(source)):
        target[index] += factor * source[index]


@inline
def list_nonzero(vector: np.ndarray, indices: np.ndarray) -> int:
    """Write where a vector is not 0 to the front of `indices`, and return how many there are."""
    count = 0
    for index in range(len(vector)):  # This has no branch, since the zeros cannot be predicted.
        indices[np.uint64(count)] = index
        count += vector[index] != 0
    return count
