"""`float32` arithmetic that keeps its sums in vector registers, which Numba's own loops do not.

Matrices are C-contiguous, with a multiple of `LANES` columns. Nothing here checks bounds.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from ....envs.jit import inline
from ....envs.kernels.bits import intrinsic

LANES = 16
CACHE_LINE = 64
TILE_ROWS = 6  # Twelve sums, two weights and an input nearly fill the sixteen registers of AVX2.

_VECTOR: Any = ir.VectorType(ir.FloatType(), LANES)
_MATRIX = types.Array(types.float32, 2, "C")


def padded(matrix: np.ndarray) -> np.ndarray:
    """A copy with columns of zeros up to a multiple of `LANES`, aligned to a cache line."""
    rows, columns = matrix.shape
    size, spare = rows * (columns + -columns % LANES), CACHE_LINE // matrix.itemsize
    memory = np.zeros(size + spare, matrix.dtype)
    first = -memory.ctypes.data // memory.itemsize % spare
    copy = memory[first : first + size].reshape(rows, -1)
    copy[:, :columns] = matrix
    return copy


def pack_layer(weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """A dense layer (outputs, inputs) as panels (panels, 1 + inputs, LANES), each bias first."""
    matrix = padded(np.vstack([bias, weight.T]))
    panels = matrix.reshape(len(matrix), -1, LANES).transpose(1, 0, 2)
    return padded(panels.reshape(-1, LANES)).reshape(panels.shape)


@inline
def apply_layer(layer: np.ndarray, inputs: np.ndarray, outputs: np.ndarray, rows: int) -> None:
    """Overwrite the first `rows` of `outputs`, and any more up to a multiple of `TILE_ROWS`."""
    for panel in range(len(layer)):
        for row in range(0, rows, TILE_ROWS):
            _multiply_tile(layer[panel], inputs, outputs, row, LANES * panel)


class _Matrix:
    """Addresses in a matrix, for the code generators below."""

    def __init__(self, context: Any, builder: Any, value: Any) -> None:
        array = context.make_array(_MATRIX)(context, builder, value)
        self._builder, self._data = builder, array.data
        self.rows, self._columns = cgutils.unpack_tuple(builder, array.shape)

    def number(self, row: Any, column: Any) -> Any:
        builder = self._builder
        return builder.gep(self._data, [builder.add(builder.mul(row, self._columns), column)])

    def vector(self, row: Any, column: Any) -> Any:
        return self._builder.bitcast(self.number(row, column), _VECTOR.as_pointer())


def _multiply_add(builder: Any, number: Any, vector: Any, total: Any) -> None:
    lane = ir.IntType(32)
    first = builder.insert_element(ir.Constant(_VECTOR, None), number, lane(0))
    spread = builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(lane, LANES), None))
    prototype = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
    fused = cgutils.get_or_insert_function(builder.module, prototype, f"llvm.fmuladd.v{LANES}f32")
    builder.store(builder.call(fused, [spread, vector, builder.load(total)]), total)


@intrinsic
def _multiply_tile(
    typing: Any, panel: Any, inputs: Any, outputs: Any, row: Any, column: Any
) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        weights, source, target = (_Matrix(context, builder, each) for each in args[:3])
        integer = args[3].type
        rows = [builder.add(args[3], integer(offset)) for offset in range(TILE_ROWS)]
        bias = builder.load(weights.vector(integer(0), integer(0)), align=4)
        totals = [cgutils.alloca_once_value(builder, bias) for _ in rows]
        with cgutils.for_range(builder, builder.sub(weights.rows, integer(1))) as loop:
            address = weights.vector(builder.add(loop.index, integer(1)), integer(0))
            vector = builder.load(address, align=4)
            for each, total in zip(rows, totals, strict=True):
                _multiply_add(builder, builder.load(source.number(each, loop.index)), vector, total)
        for each, total in zip(rows, totals, strict=True):
            builder.store(builder.load(total), target.vector(each, args[4]), align=4)

    return types.none(_MATRIX, _MATRIX, _MATRIX, types.int64, types.int64), generate
