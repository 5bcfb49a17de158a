"""Machine-level helpers for kernels: operations on the bits of a word, and scratch space.

Bitboards are `int64`, because Numba turns a `uint64` that is mixed with a signed integer into a
float. The operations for which the sign would matter are here.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from ..jit import inline
from .llvm import BIT, INT32, WORD, element_address, intrinsic

# (256, 8): for each byte, the indices of its set bits in order, and then those of the others.
_NTH_BIT_OF_BYTE = np.array(
    [sorted(range(8), key=lambda bit: not (byte >> bit) & 1) for byte in range(256)], np.int8
)


def signed(bits: int) -> int:
    """Return a constant of up to 64 bits as the `int64` that has the same bits."""
    return bits - (1 << 64) if bits >> 63 else bits


@intrinsic
def count_bits(typing: Any, bits: Any) -> Any:
    """Return the number of bits that are set."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), generate


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """Return the index of the lowest set bit, or 64 if there is none."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], BIT(0))

    return types.int64(types.int64), generate


@intrinsic
def highest_bit(typing: Any, bits: Any) -> Any:
    """Return the index of the highest set bit, or -1 if there is none."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        leading_zeros = builder.ctlz(args[0], BIT(0))
        return builder.sub(WORD(63), leading_zeros)

    return types.int64(types.int64), generate


@intrinsic
def without_lowest(typing: Any, bits: Any) -> Any:
    """Return `bits` with its lowest set bit cleared."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.and_(args[0], builder.sub(args[0], WORD(1)))

    return types.int64(types.int64), generate


@intrinsic
def shift_down(typing: Any, bits: Any, places: Any) -> Any:
    """Return `bits >> places`, filled with zeros whatever the sign."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.lshr(*args)

    return types.int64(types.int64, types.int64), generate


@inline
def nth_bit(bits: int, rank: int) -> int:
    """Return the index of the set bit that has `rank` set bits below it."""
    # Three halvings find its byte. A loop over the bits would end at an unpredictable point.
    halvings = 3 if bits >> 8 else 0
    index = 0
    for halving in range(halvings):
        width = 32 >> halving
        in_lower_half = count_bits(shift_down(bits, index) & ((1 << width) - 1))
        skip = int(rank >= in_lower_half)
        rank -= skip * in_lower_half
        index += skip * width

    byte = (bits >> index) & 0xFF
    return index + _NTH_BIT_OF_BYTE[np.uint64(byte), np.uint64(rank)]


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to bring an element of a vector into the processor's cache."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = element_address(context, builder, array, args[0], args[1])
        pointer = builder.bitcast(address, cgutils.voidptr_t)
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INT32, INT32, INT32])
        function = cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0")
        for_reading = INT32(0)
        keep_close = INT32(3)
        is_data = INT32(1)
        builder.call(function, [pointer, for_reading, keep_close, is_data])

    return types.none(array, types.uint64), generate


@intrinsic
def scratch(typing: Any, size: Any) -> Any:
    """Return a zeroed `int64` vector of constant size, which lasts until the caller returns."""
    return _stack_array(size)


@intrinsic
def scratch_table(typing: Any, rows: Any, columns: Any) -> Any:
    """Return a zeroed `int64` matrix of constant size, which lasts until the caller returns."""
    return _stack_array(rows, columns)


def _stack_array(*sizes: Any) -> Any:
    """Return the signature and the code generator for an array on the stack."""
    if not all(isinstance(size, types.IntegerLiteral) for size in sizes):
        return None  # Numba then tries again, with the constants' values in their types.
    template = np.empty([size.literal_value for size in sizes], np.int64)
    array_type = types.Array(types.int64, template.ndim, "C")

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        memory = cgutils.alloca_once(builder, ir.ArrayType(WORD, template.size))
        cgutils.memset(builder, memory, WORD(template.nbytes), 0)
        array = context.make_array(array_type)(context, builder)
        context.populate_array(
            array,
            data=builder.bitcast(memory, WORD.as_pointer()),
            shape=[WORD(size) for size in template.shape],
            strides=[WORD(stride) for stride in template.strides],
            itemsize=template.itemsize,
            meminfo=None,
        )
        return array._getvalue()

    return array_type(*sizes), generate


@inline
def copy(source: np.ndarray, target: np.ndarray) -> None:
    """Copy a vector to the front of another. A slice assignment would allocate a temporary."""
    for index in range(len(source)):
        target[index] = source[index]


@inline
def are_equal(words: np.ndarray, others: np.ndarray) -> bool:
    """Return whether two integer vectors of one length are equal."""
    difference = 0
    for index in range(len(words)):
        difference |= words[index] ^ others[index]
    return difference == 0
