"""Calling a `routine`, from compiled code and from Python."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils

from ..contract import Rules
from ..jit import entry
from .bits import intrinsic


@intrinsic
def call_at(typing: Any, address: Any, arguments: Any) -> Any:
    """Call a routine by its `address` for exactly these types of arguments."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        shape, convention = (types.int64, arguments.types), context.call_conv
        function = builder.inttoptr(args[0], convention.get_function_type(*shape).as_pointer())
        values = cgutils.unpack_tuple(builder, args[1])
        status, result = convention.call_function(builder, function, *shape, values)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return types.int64(types.int64, arguments), generate


def caller(address: int, *example: Any) -> Callable[..., int]:
    """The routine at `address`, for Python. Its arguments must have the types of `example`."""
    call = _call.unchecked(example[0], address, example)
    return lambda *arguments: call(arguments[0], address, arguments)


@entry
def _call(rules: Rules, address: int, arguments: tuple[Any, ...]) -> int:
    return call_at(address, arguments)
