"""What intrinsics share: short ways to write LLVM's types, vectors, loads and stores.

An intrinsic is a kernel that is written in LLVM's instructions. It is a function that Numba calls
with the types of the arguments, and that returns a signature and a function to generate the code.
"""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba.extending import intrinsic as numbas_intrinsic

intrinsic: Any = numbas_intrinsic  # Untyped, as callers do not pass its first parameter.

# Calling one of these types makes a constant.
BIT: Any = ir.IntType(1)
BYTE: Any = ir.IntType(8)
INT32: Any = ir.IntType(32)
WORD: Any = ir.IntType(64)


def zeros(vector_type: Any) -> Any:
    """Return a constant vector of zeros."""
    return ir.Constant(vector_type, None)


def make_vector(builder: Any, lanes: Sequence[Any]) -> Any:
    """Return a vector of some values of one type."""
    vector = zeros(ir.VectorType(lanes[0].type, len(lanes)))
    for index, lane in enumerate(lanes):
        vector = builder.insert_element(vector, lane, INT32(index))
    return vector


def shuffle(builder: Any, vector: Any, indices: Sequence[int]) -> Any:
    """Return a vector whose lane `i` is `vector[indices[i]]`."""
    order = ir.Constant(ir.VectorType(INT32, len(indices)), list(indices))
    return builder.shuffle_vector(vector, vector, order)


def splat(builder: Any, scalar: Any, lanes: int) -> Any:
    """Return a vector that has the same value in every lane."""
    return shuffle(builder, make_vector(builder, [scalar]), [0] * lanes)


def element_address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    """Return the address of `array[index]`, in a contiguous vector."""
    data = context.make_array(array_type)(context, builder, array).data
    return builder.gep(data, [index])


def store_vector(builder: Any, vector: Any, address: Any, align: int = 1) -> None:
    """Store a whole vector, from the address of its first element on."""
    builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=align)
