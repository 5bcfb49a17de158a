"""Writing many items of a vector at once, as observations, masks and features need.

Nothing here checks bounds. Words are stored low byte first.
"""

import itertools
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .bits import intrinsic

_REGISTER = 32  # Bytes.
_BYTES = types.Array(types.int8, 1, "C")


def _byte_vector(count: int) -> Any:
    return ir.VectorType(ir.IntType(8), count)


def _register(builder: Any, words: list[Any]) -> Any:
    vector = ir.Constant(ir.VectorType(ir.IntType(64), len(words)), None)
    for place, word in enumerate(words):
        vector = builder.insert_element(vector, word, ir.IntType(32)(place))
    return builder.bitcast(vector, _byte_vector(_REGISTER))


def _pick(builder: Any, source: Any, choices: list[tuple[int, int]]) -> Any:
    """A vector with `source[index] & mask` for each (index, mask)."""
    indices, masks = map(list, zip(*choices, strict=True))
    order = ir.Constant(ir.VectorType(ir.IntType(32), len(indices)), indices)
    picked = builder.shuffle_vector(source, source, order)
    return builder.and_(picked, ir.Constant(picked.type, masks))


def _store(context: Any, builder: Any, value: Any, array: Any, offset: Any) -> None:
    address = builder.gep(context.make_array(_BYTES)(context, builder, array).data, [offset])
    builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=1)


@intrinsic(prefer_literal=True)
def store_boards(typing: Any, array: Any, first: Any, second: Any, rows: Any, columns: Any) -> Any:
    """Write two bitboards as (rows, columns, 2), top row first. The sizes are constants.

    Byte `r` of a bitboard is the row at height `r`.
    """
    if not (isinstance(rows, types.IntegerLiteral) and isinstance(columns, types.IntegerLiteral)):
        return None
    cells = itertools.product(range(rows.literal_value)[::-1], range(columns.literal_value), (0, 8))
    layout = [(board + height, 1 << column) for height, column, board in cells]

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        source = _register(builder, list(args[1:3]) * 2)
        for start in range(0, len(layout), _REGISTER):
            start = max(0, min(start, len(layout) - _REGISTER))  # The last overlaps the one before.
            bits = _pick(builder, source, layout[start : start + _REGISTER])
            is_set = builder.icmp_unsigned("!=", bits, ir.Constant(bits.type, None))
            _store(context, builder, builder.zext(is_set, bits.type), args[0], args[1].type(start))

    return types.none(_BYTES, types.int64, types.int64, rows, columns), generate


@intrinsic(prefer_literal=True)
def store_bits(typing: Any, array: Any, offset: Any, bits: Any, count: Any) -> Any:
    """Write a constant `count` of a word's lowest bits as bytes, each 0 or 1, from `offset` on."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    size = count.literal_value

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lowest = builder.trunc(args[2], ir.IntType(size))
        flags = builder.bitcast(lowest, ir.VectorType(ir.IntType(1), size))
        _store(context, builder, builder.zext(flags, _byte_vector(size)), *args[:2])

    return types.none(_BYTES, types.int64, types.int64, count), generate


@intrinsic
def transpose_bytes(typing: Any, words: Any, first: Any) -> Any:
    """8 words of an `int64` vector as a tuple, with byte `j` of word `i` as byte `i` of `j`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), _byte_vector(64).as_pointer())
        square, index = builder.load(address, align=8), ir.IntType(32)
        order = ir.Constant(ir.VectorType(index, 64), [8 * (k % 8) + k // 8 for k in range(64)])
        moved = builder.shuffle_vector(square, square, order)
        moved = builder.bitcast(moved, ir.VectorType(ir.IntType(64), 8))
        items = [builder.extract_element(moved, index(place)) for place in range(8)]
        return context.make_tuple(builder, signature.return_type, items)

    return types.UniTuple(types.int64, 8)(types.Array(types.int64, 1, "C"), types.int64), generate


@intrinsic(prefer_literal=True)
def store_row(typing: Any, array: Any, row: Any, planes: Any, flags: Any, constants: Any) -> Any:
    """Write row number `row` of a board that has 8 cells to a row, and `planes` bytes to a cell.

    `planes` is a constant. Byte `p` of the word `flags` has a bit for each cell, which goes to that
    cell's byte `p`. The bytes of the three words `constants` fill the rest of every cell.
    """
    if not isinstance(planes, types.IntegerLiteral):
        return None
    layout = [divmod(place, planes.literal_value) for place in range(8 * planes.literal_value)]

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = builder.mul(args[1], args[1].type(len(layout)))
        words = [*cgutils.unpack_tuple(builder, args[4]), args[3].type(0)]
        sources = _register(builder, [args[3]] * 4), _register(builder, words)
        # One register at a time: LLVM takes longer vectors apart byte by byte.
        for first in range(0, len(layout), _REGISTER):
            part = layout[first : first + _REGISTER]
            bits = [(plane, 1 << cell) if plane < 8 else (0, 0) for cell, plane in part]
            rest = [(0, 0) if plane < 8 else (plane - 8, -1) for _, plane in part]
            bits, rest = _pick(builder, sources[0], bits), _pick(builder, sources[1], rest)
            is_set = builder.icmp_unsigned("!=", bits, ir.Constant(bits.type, None))
            value = builder.or_(builder.zext(is_set, bits.type), rest)
            _store(context, builder, value, args[0], builder.add(start, start.type(first)))

    words = types.UniTuple(types.int64, 3)
    return types.none(_BYTES, types.int64, planes, types.int64, words), generate


@intrinsic
def store_digits(typing: Any, array: Any, base: Any, boards: Any, weights: Any) -> Any:
    """Write 64 integers: `base`, plus the weight of each bitboard that has the cell.

    `boards` and `weights` are tuples, and the weights of a cell add up to less than 256.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def spread(number: Any, kind: Any) -> Any:
            item = builder.trunc(number, kind.element)
            first = builder.insert_element(ir.Constant(kind, None), item, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.Constant(lanes(32), None))

        def lanes(bits: int) -> Any:
            return ir.VectorType(ir.IntType(bits), _REGISTER)

        data = context.make_array(array)(context, builder, args[0]).data
        items, nothing = lanes(array.dtype.bitwidth), ir.Constant(lanes(8), None)
        for first in (0, _REGISTER):
            total, cells = nothing, range(first, first + _REGISTER)
            for board, weight in zip(
                *(cgutils.unpack_tuple(builder, it) for it in args[2:]), strict=True
            ):
                choices = [(cell // 8, 1 << cell % 8) for cell in cells]
                bits = _pick(builder, _register(builder, [board] * 4), choices)
                is_set = builder.icmp_unsigned("!=", bits, nothing)
                total = builder.add(
                    total, builder.select(is_set, spread(weight, lanes(8)), nothing)
                )
            total = builder.add(builder.zext(total, items), spread(args[1], items))
            address = builder.bitcast(builder.gep(data, [args[1].type(first)]), items.as_pointer())
            builder.store(total, address, align=1)

    words = types.UniTuple(types.int64, len(boards))
    return types.none(array, types.int64, words, words), generate
