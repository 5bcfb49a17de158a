"""Turning bitboards into many array elements at once, for observations, masks and features.

All of these work in the same way, on a vector register of 32 bytes. Each lane picks the byte of a
bitboard that holds its bit, and masks that bit out:

    lane      0          1          2         ...   8          9         ...
    picks     byte 0     byte 0     byte 0          byte 1     byte 1
    mask      00000001   00000010   00000100        00000001   00000010

Nothing here checks bounds. A word's lowest byte is its first.
"""

import itertools
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .llvm import (
    BIT,
    BYTE,
    INT32,
    WORD,
    element_address,
    intrinsic,
    make_vector,
    shuffle,
    splat,
    store_vector,
    zeros,
)

_LANES = 32  # The bytes in a register.
_REGISTER: Any = ir.VectorType(BYTE, _LANES)
_BYTES = types.Array(types.int8, 1, "C")

_Pick = tuple[int, int]
"""What one lane takes from a register: the index of a byte, and a mask for it."""
_NOTHING: _Pick = (0, 0)


def _register(builder: Any, words: list[Any]) -> Any:
    """Return four words as a vector of their 32 bytes."""
    return builder.bitcast(make_vector(builder, words), _REGISTER)


def _pick(builder: Any, register: Any, picks: list[_Pick]) -> Any:
    """Return a vector of bytes, with `register[index] & mask` for each pick."""
    picked = shuffle(builder, register, [index for index, _ in picks])
    masks = ir.Constant(picked.type, [mask for _, mask in picks])
    return builder.and_(picked, masks)


def _pick_bits(builder: Any, register: Any, picks: list[_Pick]) -> Any:
    """Return a vector of booleans, which say whether each pick has any bit set."""
    picked = _pick(builder, register, picks)
    return builder.icmp_unsigned("!=", picked, zeros(picked.type))


def _as_bytes(builder: Any, booleans: Any) -> Any:
    return builder.zext(booleans, ir.VectorType(BYTE, booleans.type.count))


def _store_bytes(context: Any, builder: Any, vector: Any, array: Any, offset: Any) -> None:
    store_vector(builder, vector, element_address(context, builder, _BYTES, array, offset))


@intrinsic(prefer_literal=True)
def store_boards(typing: Any, array: Any, first: Any, second: Any, rows: Any, columns: Any) -> Any:
    """Write two bitboards as flattened `int8` (rows, columns, 2), with the top row first.

    Byte `r` of a bitboard is the row at height `r`. `rows` and `columns` must be constants.
    """
    if not (isinstance(rows, types.IntegerLiteral) and isinstance(columns, types.IntegerLiteral)):
        return None
    heights = reversed(range(rows.literal_value))
    elements = itertools.product(heights, range(columns.literal_value), range(2))
    picks = [(8 * board + height, 1 << column) for height, column, board in elements]

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array, first, second, _, _ = args
        register = _register(builder, [first, second, first, second])
        last_start = max(0, len(picks) - _LANES)
        for offset in range(0, len(picks), _LANES):
            start = min(offset, last_start)  # The last store overlaps the one before.
            cells = _pick_bits(builder, register, picks[start : start + _LANES])
            _store_bytes(context, builder, _as_bytes(builder, cells), array, WORD(start))

    return types.none(_BYTES, types.int64, types.int64, rows, columns), generate


@intrinsic(prefer_literal=True)
def store_bits(typing: Any, array: Any, offset: Any, bits: Any, count: Any) -> Any:
    """Write a constant `count` of a word's lowest bits as bytes, each 0 or 1, from `offset` on."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    size = count.literal_value

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array, offset, bits, _ = args
        lowest_bits = builder.trunc(bits, ir.IntType(size))
        booleans = builder.bitcast(lowest_bits, ir.VectorType(BIT, size))
        _store_bytes(context, builder, _as_bytes(builder, booleans), array, offset)

    return types.none(_BYTES, types.int64, types.int64, count), generate


@intrinsic
def transpose_bytes(typing: Any, words: Any, first: Any) -> Any:
    """Return `words[first : first + 8]` as a tuple, transposed as a square of 8 by 8 bytes.

    Byte `j` of word `i` becomes byte `i` of word `j`.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = element_address(context, builder, signature.args[0], args[0], args[1])
        square_type: Any = ir.VectorType(BYTE, 64)
        square = builder.load(builder.bitcast(address, square_type.as_pointer()), align=8)

        order = [8 * row + column for column in range(8) for row in range(8)]
        transposed = builder.bitcast(shuffle(builder, square, order), ir.VectorType(WORD, 8))
        results = [builder.extract_element(transposed, INT32(index)) for index in range(8)]
        return context.make_tuple(builder, signature.return_type, results)

    return types.UniTuple(types.int64, 8)(types.Array(types.int64, 1, "C"), types.int64), generate


@intrinsic(prefer_literal=True)
def store_row(typing: Any, array: Any, row: Any, planes: Any, flags: Any, constants: Any) -> Any:
    """Write one row of a flattened `int8` board (rows, 8, planes). `planes` must be a constant.

    The first 8 planes come from the word `flags`: bit `c` of its byte `p` goes to plane `p` of the
    row's cell `c`. The other planes are the same in every cell: the bytes of the three `constants`.
    """
    if not isinstance(planes, types.IntegerLiteral):
        return None
    elements = list(itertools.product(range(8), range(planes.literal_value)))
    flag_picks = [(plane, 1 << cell) if plane < 8 else _NOTHING for cell, plane in elements]
    constant_picks = [_NOTHING if plane < 8 else (plane - 8, -1) for _, plane in elements]

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array, row, _, flags, constants = args
        row_start = builder.mul(row, WORD(len(elements)))
        flag_bytes = _register(builder, [flags] * 4)
        constant_bytes = _register(builder, [*cgutils.unpack_tuple(builder, constants), WORD(0)])

        # It goes one register at a time, because LLVM takes longer vectors apart byte by byte.
        for start in range(0, len(elements), _LANES):
            part = slice(start, start + _LANES)
            from_flags = _as_bytes(builder, _pick_bits(builder, flag_bytes, flag_picks[part]))
            from_constants = _pick(builder, constant_bytes, constant_picks[part])
            offset = builder.add(row_start, WORD(start))
            _store_bytes(context, builder, builder.or_(from_flags, from_constants), array, offset)

    three_words = types.UniTuple(types.int64, 3)
    return types.none(_BYTES, types.int64, planes, types.int64, three_words), generate


@intrinsic
def store_digits(typing: Any, array: Any, base: Any, boards: Any, weights: Any) -> Any:
    """Write an integer for each of 64 cells: `base`, plus the weight of each board that has it.

    `boards` and `weights` are tuples of one length. A cell's weights must add up to less than 256.
    """
    array_type = array
    element: Any = ir.IntType(array_type.dtype.bitwidth)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array, base, boards, weights = args
        boards = cgutils.unpack_tuple(builder, boards)
        weights = cgutils.unpack_tuple(builder, weights)
        bases = splat(builder, builder.trunc(base, element), _LANES)

        for start in (0, _LANES):
            picks = [(cell // 8, 1 << (cell % 8)) for cell in range(start, start + _LANES)]
            sums = zeros(_REGISTER)
            for board, weight in zip(boards, weights, strict=True):
                has_cell = _pick_bits(builder, _register(builder, [board] * 4), picks)
                addend = splat(builder, builder.trunc(weight, BYTE), _LANES)
                sums = builder.add(sums, builder.select(has_cell, addend, zeros(_REGISTER)))

            integers = builder.add(builder.zext(sums, bases.type), bases)
            address = element_address(context, builder, array_type, array, WORD(start))
            store_vector(builder, integers, address)

    words = types.UniTuple(types.int64, len(boards))
    return types.none(array_type, types.int64, words, words), generate
