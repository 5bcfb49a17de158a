"""Settings: flat by dotted key, read from TOML or from words, and checked."""

import os
import tomllib
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
import pydantic
from pydantic import BaseModel, ConfigDict

from .checks import normalise


class Settings(BaseModel):
    """Strict, so that a mistyped key or value is an error rather than a silent default."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


Checked = TypeVar("Checked", bound=pydantic.BaseModel)
Flat = dict[str, Any]
"""Settings by dotted key, such as `learner.batch_size`."""


def parse_overrides(assignments: list[str]) -> Flat:
    """Settings from `KEY=VALUE` words. A value that is not TOML is taken as a string."""
    settings: Flat = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise ValueError(f"expected KEY=VALUE, as in minutes=5, not {assignment!r}")
        if key in settings:
            raise ValueError(f"{key} is given twice")
        try:
            settings[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            settings[key] = _number_or_text(text.strip())
    return settings


def flatten(settings: Mapping[str, Any], prefix: str = "") -> Flat:
    flat: Flat = {}
    for key, value in settings.items():
        name = prefix + normalise(str(key))
        if isinstance(value, Mapping):
            entries = flatten(value, f"{name}.")
        elif isinstance(value, os.PathLike):
            entries = {name: os.fspath(value)}
        else:
            entries = {name: value.item() if isinstance(value, np.generic) else value}
        for repeated in entries.keys() & flat.keys():
            raise ValueError(f"{repeated} is given twice")
        flat |= entries
    return flat


def _number_or_text(text: str) -> float | str:
    try:
        return float(text)  # TOML refuses .5 and 5.
    except ValueError:
        return text


def parse_toml(text: str, origin: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"{origin} is not valid TOML: {error}") from None


def checked(kind: type[Checked], settings: Mapping[str, Any]) -> Checked:
    """Settings as a `kind`, or else a `ValueError` of one line about the first that is wrong."""
    try:
        return kind.model_validate(settings)
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        if problem["type"] == "value_error":
            cause = problem["msg"].removeprefix("Value error, ")
            raise ValueError(f"{key}: {cause}" if key else cause) from None
        cause = problem["msg"].replace("Input should", "it should")
        raise ValueError(f"{key} cannot be {problem['input']!r}: {cause}") from None
