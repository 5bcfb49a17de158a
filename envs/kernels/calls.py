"""Calling a `routine` by its address, from compiled code and from Python."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils

from ..contract import Rules
from ..jit import entry
from .llvm import intrinsic


@intrinsic
def call_at(typing: Any, address: Any, arguments: Any) -> Any:
    """Call a routine with a tuple of arguments, of exactly the types that its address is for."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        convention = context.call_conv
        function_type = convention.get_function_type(types.int64, arguments.types)
        function = builder.inttoptr(args[0], function_type.as_pointer())
        values = cgutils.unpack_tuple(builder, args[1])
        status, result = convention.call_function(
            builder, function, types.int64, arguments.types, values
        )
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return types.int64(types.int64, arguments), generate


def caller(address: int, *example: Any) -> Callable[..., int]:
    """Return the routine at `address` as a Python function.

    It does not check its arguments, which must have exactly the types of `example`.
    """
    call = _call.unchecked(example[0], address, example[1:])
    return lambda rules, *arguments: call(rules, address, arguments)


@entry
def _call(rules: Rules, address: int, arguments: tuple[Any, ...]) -> int:
    return call_at(address, (rules, *arguments))
