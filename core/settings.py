"""Settings: checked by pydantic, read from TOML, and handled as flat dicts with dotted keys."""

import copy
import os
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar, get_args, get_origin

import numpy as np
import pydantic
import tomli_w
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    JsonValue,
    ValidationInfo,
    field_validator,
)
from pydantic.fields import FieldInfo

from .checks import check_choice, normalise, unknown

FREE_TABLES = {"options", "heads"}
"""The tables whose keys the user chooses."""

Flat = dict[str, Any]
"""Settings by dotted key, such as `learner.batch_size`."""
Reads = set[tuple[type, str]]
"""The class and the name of each setting that was read."""
Schema = TypeVar("Schema", bound=BaseModel)

_watchers: list[Reads] = []


class Settings(BaseModel):
    """A strict table of settings, in which a mistyped key or value is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _accept_any_spelling_of_a_choice(cls, value: Any, info: ValidationInfo) -> Any:
        key = str(info.field_name)
        annotation = cls.model_fields[key].annotation
        if get_origin(annotation) is Literal:
            return check_choice(key, value, get_args(annotation))
        return value

    if not TYPE_CHECKING:  # Otherwise a type checker would take any name for a setting.

        def __getattribute__(self, name: str) -> Any:
            for reads in _watchers:
                reads.add((type(self), name))
            return super().__getattribute__(name)


@contextmanager
def noting_reads(reads: Reads) -> Iterator[None]:
    """Add each setting that is read within this context to `reads`."""
    _watchers.append(reads)
    try:
        yield
    finally:
        _watchers.pop()


@dataclass(frozen=True)
class Needs:
    """An annotation that says what a run must have for a setting to make a difference."""

    what: str
    is_met: Callable[[Any], bool]


def _require_storable(options: dict[str, JsonValue]) -> dict[str, Any]:
    try:
        tomli_w.dumps(options)
    except TypeError:
        raise ValueError("TOML has no None: leave that key out") from None
    return options


def _paths_as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _paths_as_text(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_paths_as_text(inner) for inner in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


Options = Annotated[
    dict[str, JsonValue], BeforeValidator(_paths_as_text), AfterValidator(_require_storable)
]
"""A table of any keys, which only the user's own code reads."""


def fields_along(schema: Any, key: str) -> list[FieldInfo]:
    """Return the field of each part of a dotted key, as far as the schema has any."""
    name, _, rest = key.partition(".")
    field = getattr(schema, "model_fields", {}).get(name)
    return [field, *fields_along(field.annotation, rest)] if field else []


def flatten(settings: Mapping[str, Any], prefix: str = "") -> Flat:
    """Turn nested tables into one dict with dotted keys, in their standard spelling."""
    flat: Flat = {}
    for key, value in settings.items():
        name = standard_key(f"{prefix}{key}")
        if isinstance(value, Mapping) and (value or not is_free(name)):
            entries = flatten(value, f"{name}.")
        else:
            entries = {name: _as_plain_python(value)}
        if repeated := entries.keys() & flat.keys():
            raise ValueError(f"{min(repeated)} is given twice")
        flat |= entries
    return flat


def nest(flat: Flat) -> dict[str, Any]:
    """Turn dotted keys into nested tables, which undoes `flatten`."""
    nested: dict[str, Any] = {}
    for key, value in flat.items():
        *sections, name = key.split(".")
        table = nested
        for section in sections:
            table = table.setdefault(section, {})
            if not isinstance(table, dict):
                raise ValueError(f"{key} is given, but {section} is not a table")
        table[name] = copy.deepcopy(value)
    return nested


def as_list(value: Any) -> list[Any]:
    """Return the items of a setting that is a list, or else a list of just its value."""
    return value if isinstance(value, list) else [value]


def is_free(key: str) -> bool:
    """Return whether a key is within one of the `FREE_TABLES`."""
    return not FREE_TABLES.isdisjoint(key.split(".")[:-1])


def standard_key(key: str) -> str:
    """Return a key in its standard spelling. The part within a free table stays as typed."""
    parts = normalise(key).split(".")
    typed_parts = key.strip().split(".")
    for depth, part in enumerate(parts, 1):
        if part in FREE_TABLES:
            return ".".join(parts[:depth] + typed_parts[depth:])
    return ".".join(parts)


def _as_plain_python(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_as_plain_python(inner) for inner in value]
    return value.item() if isinstance(value, np.generic) else value


def parse_toml(text: str, origin: str) -> dict[str, Any]:
    """Parse TOML, and name `origin` in any error."""
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"{origin} is not valid TOML: {error}") from None


def checked(schema: type[Schema], settings: Mapping[str, Any]) -> Schema:
    """Validate nested settings, with an error of one line about the first that is wrong."""
    try:
        return schema.model_validate(settings)
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        if problem["type"] == "value_error":
            cause = problem["msg"].removeprefix("Value error, ")
            raise ValueError(f"{key}: {cause}" if key else cause) from None
        if problem["type"] == "extra_forbidden":
            raise unknown("key", key, schema.model_fields) from None
        cause = problem["msg"].replace("Input should", "it should")
        raise ValueError(f"{key} cannot be {problem['input']!r}: {cause}") from None
