"""Machine-level helpers for kernels.

Bitboards are `int64`, because Numba turns `uint64` mixed with a signed integer into a float. The
operations for which the sign would matter are here.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic

from ..jit import inline

intrinsic: Any = _intrinsic

_NTH_BIT_OF_BYTE = np.array(
    [sorted(range(8), key=lambda bit: -(byte >> bit & 1)) for byte in range(256)], np.int8
)


def signed(bits: int) -> int:
    """A constant of up to 64 bits as the `int64` with the same bits."""
    return bits - (1 << 64) if bits >> 63 else bits


@intrinsic
def count_bits(typing: Any, bits: Any) -> Any:
    """How many bits are set."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), generate


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The index of the lowest set bit, or 64 if there is none."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.Constant(ir.IntType(1), 0))

    return types.int64(types.int64), generate


@intrinsic
def highest_bit(typing: Any, bits: Any) -> Any:
    """The index of the highest set bit, or -1 if there is none."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zeros = builder.ctlz(args[0], ir.Constant(ir.IntType(1), 0))
        return builder.sub(args[0].type(63), zeros)

    return types.int64(types.int64), generate


@intrinsic
def without_lowest(typing: Any, bits: Any) -> Any:
    """`bits` with its lowest set bit cleared."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.and_(args[0], builder.sub(args[0], args[0].type(1)))

    return types.int64(types.int64), generate


@intrinsic
def shift_down(typing: Any, bits: Any, places: Any) -> Any:
    """`bits >> places`, filled with zeros whatever the sign."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.lshr(*args)

    return types.int64(types.int64, types.int64), generate


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to bring an element of a vector into the processor's cache."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        flag: Any = ir.IntType(32)
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0")
        for_reading, keep_close, is_data = flag(0), flag(3), flag(1)
        pointer = builder.bitcast(address, cgutils.voidptr_t)
        builder.call(function, [pointer, for_reading, keep_close, is_data])

    return types.none(array, types.uint64), generate


@intrinsic
def scratch(typing: Any, size: Any) -> Any:
    """A zeroed `int64` vector of constant size on the stack, valid until the caller returns."""
    return _stack_array(size)


@intrinsic
def scratch_table(typing: Any, rows: Any, columns: Any) -> Any:
    """Like `scratch`, with two dimensions."""
    return _stack_array(rows, columns)


def _stack_array(*sizes: Any) -> Any:
    if not all(isinstance(size, types.IntegerLiteral) for size in sizes):
        return None
    template = np.empty([size.literal_value for size in sizes], np.int64)
    array_type = types.Array(types.int64, template.ndim, "C")

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word: Any = ir.IntType(64)
        words = cgutils.alloca_once(builder, ir.ArrayType(word, template.size))
        cgutils.memset(builder, words, word(template.nbytes), 0)
        array = context.make_array(array_type)(context, builder)
        context.populate_array(
            array,
            data=builder.bitcast(words, word.as_pointer()),
            shape=[word(size) for size in template.shape],
            strides=[word(stride) for stride in template.strides],
            itemsize=template.itemsize,
            meminfo=None,
        )
        return array._getvalue()

    return array_type(*sizes), generate


@inline
def nth_bit(bits: int, rank: int) -> int:
    """The index of the set bit that has `rank` others below it."""
    index = 0
    for halving in range(3 if bits >> 8 else 0):  # A loop over bits would end unpredictably.
        width = 32 >> halving
        below = count_bits(shift_down(bits, index) & (1 << width) - 1)
        skip = int(rank >= below)
        rank -= skip * below
        index += skip * width
    return index + _NTH_BIT_OF_BYTE[np.uint64(bits >> index & 0xFF), np.uint64(rank)]


@inline
def copy(source: np.ndarray, target: np.ndarray) -> None:
    """`target[:] = source` for vectors, without the temporary that Numba would allocate."""
    for index in range(len(source)):
        target[index] = source[index]


@inline
def are_equal(words: np.ndarray, others: np.ndarray) -> bool:
    difference = 0
    for index in range(len(words)):
        difference |= words[index] ^ others[index]
    return difference == 0
