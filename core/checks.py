"""Checks of what users pass in, with errors that name the cause."""

import difflib
import numbers
import operator
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

MIN_SIMILARITY = 0.7  # Of a mistyped name and the valid one that is suggested for it.


def normalise(name: str) -> str:
    """Return a built-in name in its standard spelling."""
    return name.strip().lower().replace("-", "_").replace("neighbor", "neighbour")


def unknown(kind: str, name: object, valid: Iterable[str]) -> ValueError:
    """Return the error for a name that is not among `valid`, which suggests a close one."""
    valid = list(valid)
    # An argument, as in minimax:DEPTH, is no part of the spelling, and nor is a key's section.
    spellings = {re.sub(r":[A-Z]+$|^.*\.", "", option): option for option in reversed(valid)}
    spellings |= {option: option for option in valid}
    typed = re.sub(r"[:@][0-9.]+s?$", "", normalise(str(name)))
    nearest = difflib.get_close_matches(typed, spellings, n=1, cutoff=MIN_SIMILARITY)
    hint = f"; did you mean {spellings[nearest[0]]!r}?" if nearest else "."
    return ValueError(f"unknown {kind} {name!r}{hint} Valid: {', '.join(valid) or 'none'}")


def check_choice(kind: str, name: object, valid: Iterable[str]) -> str:
    """Return the member of `valid` that `name` spells."""
    valid = list(valid)
    if not isinstance(name, str) or normalise(name) not in valid:
        raise unknown(kind, name, valid)
    return normalise(name)


def check_integer(what: str, value: Any, low: int, high: int) -> int:
    """Return `value` as an `int` in [low, high]. NumPy's integers count, and booleans do not."""
    try:
        number = None if isinstance(value, bool | np.bool_) else operator.index(value)
    except TypeError:
        number = None
    if number is None or not low <= number <= high:
        raise ValueError(f"{what} must be an integer from {low} to {high:,}, not {value!r}")
    return number


def check_number(what: str, value: Any, low: float, high: float) -> float:
    """Return `value` as a `float` in [low, high]."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise ValueError(f"{what} must be a number, not {value!r}")
    if not low <= float(value) <= high:
        raise ValueError(f"{what} must be from {low:g} to {high:g}, not {value!r}")
    return float(value)


def check_seed(seed: Any) -> int | None:
    """Return a seed as an unsigned 64-bit `int`, or None if there is none."""
    return None if seed is None else check_integer("seed", seed, 0, 2**64 - 1)


def check_flag(what: str, value: Any) -> bool:
    """Return `value` as a `bool`. Numbers and text do not count."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{what} must be True or False, not {value!r}")
    return bool(value)


def check_seat(what: str, value: Any, seats: int) -> int | None:
    """Return a seat number, or None for "random"."""
    if isinstance(value, str):
        if normalise(value) != "random":
            raise ValueError(f"{what} must be a seat number or 'random', not {value!r}")
        return None
    return check_integer(what, value, 0, seats - 1)


def check_indices(what: str, values: Any, count: int, bound: int) -> np.ndarray:
    """Return `values` as a new `int64` vector of `count` integers in [0, bound)."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"expected {count} integers, one {what} each, not a ragged list") from None
    if array.shape != (count,) or (count and array.dtype.kind not in "iu"):
        raise ValueError(
            f"expected {count} integers, one {what} each, not {array.dtype} of shape {array.shape}"
        )
    indices = array.astype(np.int64, order="C")
    unsigned = indices.view(np.uint64)  # Negative numbers become huge, so one test finds both.
    if count and unsigned.max() >= bound:
        index = int((unsigned >= bound).argmax())
        raise ValueError(
            f"each {what} must be from 0 to {bound - 1}, but at index {index} it is {array[index]}"
        )
    return indices


def check_format(origin: object, kind: str, version: int, newest: int) -> None:
    """Refuse what was stored in a later version of a format than this release knows."""
    if version > newest:
        raise ValueError(f"{origin} has {kind} format {version}: it needs a newer Fourfold")
