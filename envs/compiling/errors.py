"""Numba's pages about a kernel that does not compile, cut down to the user's line and the cause."""

import ast
import linecache
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.errors import NumbaError

_PLACE = re.compile(r'File "([^"]+)", line (\d+):|raised from .*|During: .* at (.+) \((\d+)\)')
_WRAPPING = re.compile(
    r"Failed in |During: |File |raised from |There are |- Of which |With argument|Overload |"
    r"Rejected as |Candidate |No match|>>> |<source|\^|$"
)
_NOT_THE_USERS = [Path(__file__).parents[2] / name for name in ("envs", "agents", "training")]
_NOT_THE_USERS.append(Path(numba.__file__).parent)
_GIVING_INTEGERS = ("legal_bits", "forcing_bits", "total", "transform_action", "heuristic")
_GIVING_INTEGERS += ("move_priority", "advice")


class KernelError(ValueError):
    """A game's kernel cannot be compiled."""


def explain(error: Exception, rules_type: Any, functions: dict[str, Any]) -> KernelError:
    """`functions` are the game's own, by their names in the contract."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    for found in _PLACE.finditer(text):
        file, number = found[1] or found[3], found[2] or found[4]
        if file and not any(map(Path(file).resolve().is_relative_to, _NOT_THE_USERS)):
            return _fault(file, int(number), _cause(text[: found.start()]))
    if undefined := re.search(r"name '(\w+)' is not defined", text):  # Numba gives no line.
        for file in dict.fromkeys(each.__code__.co_filename for each in functions.values()):
            for node in ast.walk(ast.parse("".join(linecache.getlines(file)))):
                if isinstance(node, ast.Name) and node.id == undefined[1]:
                    return _fault(file, node.lineno, undefined[0])
    rules = rules_type.instance_class.__qualname__
    for name in re.findall(rf">>> (\w+)\({re.escape(str(rules_type))}", text):
        if name in (*_GIVING_INTEGERS, "restore", "transform") and name not in functions:
            decorator = f"@implements(contract.{name}, {rules})"
            return KernelError(f"this needs the game's {name}: write one under {decorator}")
    for name, function in functions.items():
        if name in _GIVING_INTEGERS and (returned := _not_an_integer(function, name, rules_type)):
            code = function.__code__
            return _fault(
                code.co_filename,
                code.co_firstlineno,
                f"{name} must return an integer, not {returned}",
            )
    return KernelError(f"a kernel does not compile: {_cause(text.partition('During: ')[0])}")


def _fault(file: str, number: int, cause: str) -> KernelError:
    line = linecache.getline(file, number).strip()
    where = f"{Path(file).name}, line {number}{f' ({line})' if line else ''}"
    return KernelError(f"{where} does not compile: {cause}")


def _not_an_integer(function: Any, name: str, rules_type: Any) -> object:
    """The type that it returns instead, if any. The error would show only in its callers."""
    second = numba.int64 if name == "transform_action" else numba.int64[::1]
    with suppress(NumbaError):
        compiled: Any = numba.njit((rules_type, second, numba.int64))(function)
        returned = compiled.nopython_signatures[0].return_type
        return None if isinstance(returned, numba.types.Integer | numba.types.Boolean) else returned


def _cause(text: str) -> str:
    """The first line of the innermost of the errors that Numba nests."""
    if re.search("NRT required|runtime/context|Only accept returning of array", text):
        return "kernels cannot allocate, so they can make no array, list or string"
    innermost = re.split(r"Failed in .*", text)[-1]
    lines = [line.strip() for line in innermost.splitlines()]
    if call := next((line[4:] for line in lines if line.startswith(">>> ")), None):
        return f"Numba has no {call}"
    return next((line for line in lines if not _WRAPPING.match(line)), "Numba cannot type it")[:300]
