"""A quad: four bitboards in one vector register, which Numba's own loops only sometimes manage.

    | lane 0: 64 bits | lane 1: 64 bits | lane 2: 64 bits | lane 3: 64 bits |

A quad takes `&`, `|`, `<<` and `>>`, lane by lane. The right operand is another quad, or an integer
that applies to every lane. `>>` fills with zeros.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from .llvm import WORD, element_address, intrinsic, make_vector, splat, store_vector

Quad = Any

_LANES = 4
_INSTRUCTIONS = {"and": "and_", "or": "or_", "lshift": "shl", "rshift": "lshr"}  # By operator.


class _QuadType(types.Type):
    """Numba's type for a quad."""


_QUAD = _QuadType("Quad")


@register_model(_QuadType)
class _QuadModel(models.PrimitiveModel):
    """How Numba holds a quad: as one LLVM vector."""

    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, ir.VectorType(WORD, _LANES))


def _define_operator(operation: Any, instruction: str) -> None:
    """Teach Numba to compile a Python operator on a quad to one LLVM instruction."""

    def result_type(left: Any, right: Any) -> Any:
        return _QUAD if left == _QUAD and right in (_QUAD, types.int64) else None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = args
        if signature.args[1] != _QUAD:
            right = splat(builder, right, _LANES)
        return getattr(builder, instruction)(left, right)

    type_callable(operation)(lambda _: result_type)
    lower_builtin(operation, _QUAD, types.Any)(generate)


for _name, _instruction in _INSTRUCTIONS.items():
    _define_operator(getattr(operator, f"__{_name}__"), _instruction)
    _define_operator(getattr(operator, f"__i{_name}__"), _instruction)  # In place, as in `|=`.


@intrinsic
def empty_quad(typing: Any) -> Any:
    """Return a quad of four empty bitboards."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return splat(builder, WORD(0), _LANES)

    return _QUAD(), generate


@intrinsic
def quad(typing: Any, words: Any, first: Any, swap: Any) -> Any:
    """Return the quad whose lane `i` is `words[first + (i ^ swap)]`, from an `int64` vector."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array, first, swap = args
        lanes = []
        for lane in range(_LANES):
            index = builder.add(first, builder.xor(swap, WORD(lane)))
            lanes.append(builder.load(element_address(context, builder, words, array, index)))
        return make_vector(builder, lanes)

    return _QUAD(words, types.int64, types.int64), generate


@intrinsic
def store_quad(typing: Any, words: Any, first: Any, boards: Any) -> Any:
    """Overwrite `words[first : first + 4]`, of an `int64` vector, with a quad."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array, first, boards = args
        address = element_address(context, builder, words, array, first)
        store_vector(builder, boards, address, align=8)

    return types.none(words, types.int64, _QUAD), generate
