"""Short errors for a user's kernel that does not compile: its line, and the cause."""

import ast
import linecache
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numba
from numba.core.errors import NumbaError

from .cache import FOLDERS_WITH_KERNELS

_MAX_CAUSE_LENGTH = 300  # Characters.

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_FILE_AND_LINE = re.compile(
    r'File "([^"]+)", line (\d+):|raised from .*|During: .* at (.+) \((\d+)\)'
)
_BOILERPLATE = re.compile(
    r"Failed in |During: |File |raised from |There are |- Of which |With argument|Overload |"
    r"Rejected as |Candidate |No match|>>> |<source|\^|$"
)
_ALLOCATION = re.compile("NRT required|runtime/context|Only accept returning of array")

_LIBRARY_FOLDERS = (*FOLDERS_WITH_KERNELS, Path(numba.__file__).parent)

# Functions of the contract.
_RETURNING_INTEGERS = (
    "legal_bits",
    "forcing_bits",
    "total",
    "transform_action",
    "heuristic",
    "move_priority",
    "advice",
)
_POSSIBLY_MISSING = (*_RETURNING_INTEGERS, "restore", "transform")


class KernelError(ValueError):
    """A game's kernel cannot be compiled."""


def explain(error: Exception, rules_type: Any, functions: dict[str, Any]) -> KernelError:
    """Return a one-line error in place of the one that Numba raised for a user's game.

    Args:
        error: What Numba raised.
        rules_type: Numba's type for the game's rules.
        functions: The game's own kernels, by their names in the contract.
    """
    report = _COLOUR_CODE.sub("", str(error))
    explanation = (
        _explain_users_line(report)
        or _explain_undefined_name(report, functions.values())
        or _explain_missing_function(report, rules_type, functions)
        or _explain_return_type(rules_type, functions)
        or f"a kernel does not compile: {_cause(report.partition('During: ')[0])}"
    )
    return KernelError(explanation)


def _explain_users_line(report: str) -> str | None:
    """Blame the first line that the report names in a file of the user's, if it names one."""
    for match in _FILE_AND_LINE.finditer(report):
        file = match[1] or match[3]
        if file and not any(map(Path(file).resolve().is_relative_to, _LIBRARY_FOLDERS)):
            line_number = int(match[2] or match[4])
            return _blame(file, line_number, _cause(report[: match.start()]))
    return None


def _explain_undefined_name(report: str, functions: Iterable[Any]) -> str | None:
    """Find the line that uses an undefined name, for which Numba gives none."""
    undefined = re.search(r"name '(\w+)' is not defined", report)
    if not undefined:
        return None
    for file in dict.fromkeys(function.__code__.co_filename for function in functions):
        source = "".join(linecache.getlines(file))
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Name) and node.id == undefined[1]:
                return _blame(file, node.lineno, undefined[0])
    return None


def _explain_missing_function(
    report: str, rules_type: Any, functions: dict[str, Any]
) -> str | None:
    """Name a function of the contract that was called, but that the game does not have."""
    failed_calls = re.findall(rf">>> (\w+)\({re.escape(str(rules_type))}", report)
    for name in failed_calls:
        if name in _POSSIBLY_MISSING and name not in functions:
            decorator = f"@implements(contract.{name}, {rules_type.instance_class.__qualname__})"
            return f"this needs the game's {name}: write one under {decorator}"
    return None


def _explain_return_type(rules_type: Any, functions: dict[str, Any]) -> str | None:
    """Find a function that should return an integer and does not. Numba would blame its caller."""
    for name, function in functions.items():
        if name not in _RETURNING_INTEGERS:
            continue
        state_or_action = numba.int64 if name == "transform_action" else numba.int64[::1]
        try:
            compiled: Any = numba.njit((rules_type, state_or_action, numba.int64))(function)
        except NumbaError:
            continue
        returned = compiled.nopython_signatures[0].return_type
        if not isinstance(returned, numba.types.Integer | numba.types.Boolean):
            code = function.__code__
            cause = f"{name} must return an integer, not {returned}"
            return _blame(code.co_filename, code.co_firstlineno, cause)
    return None


def _blame(file: str, line_number: int, cause: str) -> str:
    """Return a message that quotes a line, and says why it does not compile."""
    place = f"{Path(file).name}, line {line_number}"
    if line := linecache.getline(file, line_number).strip():
        place += f" ({line})"
    return f"{place} does not compile: {cause}"


def _cause(report: str) -> str:
    """Return the first line that says something, in the innermost of Numba's nested errors."""
    if _ALLOCATION.search(report):
        return "kernels cannot allocate, so they can make no array, list or string"

    innermost = re.split(r"Failed in .*", report)[-1]
    lines = [line.strip() for line in innermost.splitlines()]
    for line in lines:
        if line.startswith(">>> "):
            return f"Numba has no {line.removeprefix('>>> ')}"
    for line in lines:
        if not _BOILERPLATE.match(line):
            return line[:_MAX_CAUSE_LENGTH]
    return "Numba cannot type it"
