"""Arithmetic that keeps its sums in vector registers, which Numba's own loops do not.

Dense layers work in `int16`, of which a CPU multiplies twice as many as of `float32`. Each row of
inputs, and each output's weights, is scaled to a length of `LENGTH` and rounded. So every number
fits 16 bits, no sum passes 32, and an output is off by about 1e-5 of its largest possible size.

Matrices are C-contiguous. Nothing here checks bounds.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from ....envs.jit import inline, kernel, unordered
from ....envs.kernels.bits import intrinsic

LANES = 16
CACHE_LINE = 64
TILE_ROWS = 6  # Twelve sums, two weights and an input nearly fill the sixteen registers of AVX2.
LENGTH = np.float32(32_000)
LEAST_UNIT = np.float32(1e-20)  # So that a row of zeros can be divided by its unit.

BIAS, UNIT, FIRST_PAIR = range(3)  # The rows of a panel. The others hold two `int16` in a lane.

_INDEX: Any = ir.IntType(32)
_FLOATS: Any = ir.VectorType(ir.FloatType(), LANES)
_SUMS: Any = ir.VectorType(_INDEX, LANES)
_PAIRS: Any = ir.VectorType(ir.IntType(16), 2 * LANES)


class Rounded(NamedTuple):
    """Scratch space for a layer's inputs."""

    numbers: np.ndarray  # int16 (rows, at least the inputs, and even)
    units: np.ndarray  # (rows, 1): what 1 stands for.

    @staticmethod
    def allocate(rows: int, inputs: int) -> "Rounded":
        return Rounded(aligned_zeros(rows, inputs, np.int16), np.zeros((rows, 1), np.float32))


def aligned_zeros(rows: int, columns: int, dtype: Any = np.float32) -> np.ndarray:
    """It starts on a cache line, and has further columns up to a multiple of `LANES`."""
    size, item = rows * (columns + -columns % LANES), np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE // item, dtype)
    first = -memory.ctypes.data % CACHE_LINE // item
    return memory[first : first + size].reshape(rows, -1)


def padded(matrix: np.ndarray) -> np.ndarray:
    """A copy in `aligned_zeros`."""
    copy = aligned_zeros(len(matrix), matrix.shape[1], matrix.dtype)
    copy[:, : matrix.shape[1]] = matrix
    return copy


@np.errstate(all="ignore")  # Weights that are not finite get a unit that is not.
def pack_layer(weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """A dense layer (outputs, inputs) as panels (panels, FIRST_PAIR + inputs / 2, LANES)."""
    units = np.linalg.norm(weight, axis=1) / LENGTH + LEAST_UNIT
    whole = np.zeros((len(weight), weight.shape[1] + weight.shape[1] % 2), np.int16)
    whole[:, : weight.shape[1]] = np.rint(weight / units[:, None])
    matrix = padded(np.vstack([bias.view(np.int32), units.view(np.int32), whole.view(np.int32).T]))
    panels = matrix.reshape(len(matrix), -1, LANES).transpose(1, 0, 2)
    return padded(panels.reshape(-1, LANES)).reshape(panels.shape)


@inline
def apply_layer(
    layer: np.ndarray, inputs: np.ndarray, outputs: np.ndarray, rows: int, rounded: Rounded
) -> None:
    """Overwrite the first `rows` of `outputs`, and any more up to a multiple of `TILE_ROWS`."""
    _round_rows(inputs, rows, rounded)
    for panel in range(len(layer)):
        for row in range(0, rows, TILE_ROWS):
            _multiply_tile(
                layer[panel], rounded.numbers, rounded.units, outputs, row, LANES * panel
            )


@unordered
def sum_of_squares(vector: np.ndarray) -> np.float32:
    total = np.float32(0)
    for index in range(len(vector)):
        total += vector[index] * vector[index]
    return total


@inline
def add_scaled(factor: Any, source: np.ndarray, target: np.ndarray) -> None:
    """`target += factor * source`, for short vectors that do not overlap."""
    for block in range(len(source) // LANES):
        _add_scaled_lanes(factor, source, target, LANES * block)
    for column in range(len(source) // LANES * LANES, len(source)):
        target[column] += factor * source[column]


@intrinsic
def _add_scaled_lanes(typing: Any, factor: Any, source: Any, target: Any, first: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        starts = (context.make_array(source)(context, builder, it).data for it in args[1:3])
        given, total = (
            builder.bitcast(builder.gep(it, args[3:]), _FLOATS.as_pointer()) for it in starts
        )
        scaled = builder.fmul(_spread(builder, _FLOATS, args[0]), builder.load(given, align=4))
        builder.store(builder.fadd(builder.load(total, align=4), scaled), total, align=4)

    return types.none(types.float32, source, target, types.int64), generate


@kernel
def _round_rows(inputs: np.ndarray, rows: int, rounded: Rounded) -> None:
    for row in range(rows):
        rounded.units[row, 0] = np.sqrt(sum_of_squares(inputs[row])) / LENGTH + LEAST_UNIT
    for row in range(rows):
        factor = np.float32(1) / rounded.units[row, 0]
        for column in range(inputs.shape[1]):
            rounded.numbers[row, column] = np.int32(np.rint(factor * inputs[row, column]))


class _Matrix:
    """Loads and stores in a matrix, for the code generator below."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        array = context.make_array(kind)(context, builder, value)
        self._builder, self._data = builder, array.data
        self.rows, self._columns = cgutils.unpack_tuple(builder, array.shape)

    def address(self, kind: Any, row: Any, column: Any) -> Any:
        builder = self._builder
        place = builder.add(builder.mul(row, self._columns), column)
        return builder.bitcast(builder.gep(self._data, [place]), kind.as_pointer())

    def load(self, kind: Any, row: Any, column: Any) -> Any:
        return self._builder.load(self.address(kind, row, column), align=4)

    def spread(self, kind: Any, row: Any, column: Any) -> Any:
        return _spread(self._builder, kind, self.load(kind.element, row, column))


def _spread(builder: Any, kind: Any, item: Any) -> Any:
    """One item in every lane."""
    first = builder.insert_element(ir.Constant(kind, None), item, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.Constant(_SUMS, None))


def _pair_products(builder: Any, left: Any, right: Any) -> Any:
    """In each lane, the dot product of two pairs.

    Both forms give the same. LLVM makes one instruction of the first on x86, and multiply-adds of
    the second on ARM; either is several times slower on the other.
    """
    left, right = builder.bitcast(left, _PAIRS), builder.bitcast(right, _PAIRS)

    def multiply(*factors: Any) -> Any:
        return builder.mul(*(builder.sext(x, ir.VectorType(_INDEX, x.type.count)) for x in factors))

    def halves(pairs: Any) -> list[Any]:
        lanes = (ir.Constant(_SUMS, list(range(first, 2 * LANES, 2))) for first in (0, 1))
        return [builder.shuffle_vector(pairs, pairs, each) for each in lanes]

    if builder.module.triple.startswith("x86"):
        return builder.add(*halves(multiply(left, right)))
    return builder.add(*map(multiply, halves(left), halves(right)))


@intrinsic
def _multiply_tile(
    typing: Any, panel: Any, numbers: Any, units: Any, outputs: Any, row: Any, column: Any
) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        matrices = zip(signature.args[:4], args, strict=False)
        weights, source, row_units, target = (_Matrix(context, builder, *it) for it in matrices)
        integer = args[4].type
        rows, zero = [builder.add(args[4], integer(k)) for k in range(TILE_ROWS)], integer(0)
        totals = [cgutils.alloca_once_value(builder, ir.Constant(_SUMS, None)) for _ in rows]
        with cgutils.for_range(builder, builder.sub(weights.rows, integer(FIRST_PAIR))) as loop:
            pairs = weights.load(_SUMS, builder.add(loop.index, integer(FIRST_PAIR)), zero)
            for each, total in zip(rows, totals, strict=True):
                pair = source.spread(_SUMS, each, builder.mul(loop.index, integer(2)))
                products = _pair_products(builder, pairs, pair)
                builder.store(builder.add(builder.load(total), products), total)
        bias, weight_units = (weights.load(_FLOATS, integer(it), zero) for it in (BIAS, UNIT))
        for each, total in zip(rows, totals, strict=True):
            unit = builder.fmul(weight_units, row_units.spread(_FLOATS, each, zero))
            sums = builder.fmul(builder.sitofp(builder.load(total), _FLOATS), unit)
            builder.store(builder.fadd(sums, bias), target.address(_FLOATS, each, args[5]), align=4)

    return types.none(panel, numbers, units, outputs, types.int64, types.int64), generate
