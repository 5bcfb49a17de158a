"""A quad: four bitboards in one vector register, which Numba's own loops only sometimes manage.

It takes `&`, `|`, `<<` and `>>`, with another quad or with an integer. `>>` fills with zeros.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from .bits import intrinsic

Quad = Any

_WORD: Any = ir.IntType(64)
_VECTOR: Any = ir.VectorType(_WORD, 4)
_INSTRUCTIONS = {"and": "and_", "or": "or_", "lshift": "shl", "rshift": "lshr"}


class _QuadType(types.Type):
    pass


_QUAD = _QuadType("Quad")
register_model(_QuadType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _vector(builder: Any, words: list[Any]) -> Any:
    vector = ir.Constant(_VECTOR, None)
    for lane, word in enumerate(words):
        vector = builder.insert_element(vector, word, _WORD(lane))
    return vector


def _define(operation: Any, instruction: str) -> None:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        right = args[1] if signature.args[1] == _QUAD else _vector(builder, [args[1]] * 4)
        return getattr(builder, instruction)(args[0], right)

    def result(left: Any, right: Any) -> Any:
        return _QUAD if left == _QUAD and right in (_QUAD, types.int64) else None

    type_callable(operation)(lambda _: result)
    lower_builtin(operation, _QUAD, types.Any)(generate)


for _name, _instruction in _INSTRUCTIONS.items():
    for _form in (f"__{_name}__", f"__i{_name}__"):
        _define(getattr(operator, _form), _instruction)


@intrinsic
def quad(typing: Any, words: Any, first: Any, swap: Any) -> Any:
    """Lane `i` is `words[first + (i ^ swap)]`, of an `int64` vector."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(words)(context, builder, args[0]).data
        places = (builder.add(args[1], builder.xor(args[2], _WORD(lane))) for lane in range(4))
        return _vector(builder, [builder.load(builder.gep(data, [each])) for each in places])

    return _QUAD(words, types.int64, types.int64), generate


@intrinsic
def store_quad(typing: Any, words: Any, first: Any, boards: Any) -> Any:
    """Overwrite four words of an `int64` vector."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.gep(context.make_array(words)(context, builder, args[0]).data, [args[1]])
        builder.store(args[2], builder.bitcast(address, _VECTOR.as_pointer()), align=8)

    return types.none(words, types.int64, _QUAD), generate
