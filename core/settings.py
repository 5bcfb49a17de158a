"""Settings: flat by dotted key, read from TOML or from words, and checked."""

import ast
import copy
import os
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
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

Reads = set[tuple[type, str]]
_watched: list[Reads] = []


class Settings(BaseModel):
    """Strict, so that a mistyped key or value is an error rather than a silent default."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _spelled_choice(cls, value: Any, info: ValidationInfo) -> Any:
        kind = cls.model_fields[key := str(info.field_name)].annotation
        return check_choice(key, value, get_args(kind)) if get_origin(kind) is Literal else value

    if not TYPE_CHECKING:  # Or any name would pass for a setting.

        def __getattribute__(self, name: str) -> Any:
            for reads in _watched:
                reads.add((type(self), name))
            return super().__getattribute__(name)


@contextmanager
def noting_reads(reads: Reads) -> Iterator[None]:
    """Add the class and the name of each setting that is read meanwhile."""
    _watched.append(reads)
    try:
        yield
    finally:
        _watched.pop()


@dataclass(frozen=True)
class Needs:
    """In a setting's annotation: what a run must have for that setting to make a difference."""

    what: str
    is_met: Callable[[Any], bool]


def _storable(options: dict[str, JsonValue]) -> dict[str, Any]:
    try:
        tomli_w.dumps(options)
    except TypeError:
        raise ValueError("TOML has no None: leave that key out") from None
    return options


def _paths_as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _paths_as_text(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_paths_as_text(each) for each in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


FREE_TABLES = {"options", "heads"}  # The user names their keys.
Options = Annotated[
    dict[str, JsonValue], BeforeValidator(_paths_as_text), AfterValidator(_storable)
]
"""A table of any keys, which only the user's own code reads."""

Checked = TypeVar("Checked", bound=pydantic.BaseModel)
Flat = dict[str, Any]
"""Settings by dotted key, such as `learner.batch_size`."""


def parse_overrides(assignments: list[str], kind: type[BaseModel] = Settings) -> Flat:
    """Settings from `KEY=VALUE` words. The type of each key in `kind` decides how it is read."""
    settings: Flat = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise ValueError(f"expected KEY=VALUE, as in minutes=5, not {assignment!r}")
        if key in settings:
            raise ValueError(f"{key} is given twice")
        fields = fields_along(kind, _standard_key(key))
        is_known = len(fields) == key.count(".") + 1
        settings[key] = _read_as(fields[-1].annotation if is_known else JsonValue, text.strip())
    return settings


def fields_along(kind: Any, key: str) -> list[FieldInfo]:
    """The field of each part of a dotted key, as far as there are any."""
    name, _, rest = key.partition(".")
    field = getattr(kind, "model_fields", {}).get(name)
    return [field, *fields_along(field.annotation, rest)] if field else []


def _read_as(annotation: Any, text: str) -> Any:
    """The first reading that fits. If none does, the check of the settings will say why."""
    words = [word.strip(" '\"") for word in text.strip("[]").split(",") if word.strip()]
    for reading in (literal := _literal(text), text, words):
        with suppress(pydantic.ValidationError):
            pydantic.TypeAdapter(annotation).validate_python(reading, strict=True)
            return reading
    return literal


def _literal(text: str) -> Any:
    """As TOML writes it, or as Python does, which is how sweep tools pass their values on."""
    with suppress(tomllib.TOMLDecodeError):
        toml = text.lower() if text.lower() in ("true", "false") else text
        return tomllib.loads(f"value = {toml}")["value"]
    with suppress(ValueError):
        return float(text)  # TOML refuses .5 and 5.
    with suppress(ValueError, SyntaxError, TypeError):
        return ast.literal_eval(text) if text.startswith(("[", "{", "None")) else text
    return text


def flatten(settings: Mapping[str, Any], prefix: str = "") -> Flat:
    flat: Flat = {}
    for key, value in settings.items():
        name = _standard_key(f"{prefix}{key}")
        if isinstance(value, Mapping) and (value or not is_free(name)):
            entries = flatten(value, f"{name}.")
        else:
            entries = {name: _plain(value)}
        for repeated in entries.keys() & flat.keys():
            raise ValueError(f"{repeated} is given twice")
        flat |= entries
    return flat


def nest(flat: Flat) -> dict[str, Any]:
    """The inverse of `flatten`."""
    nested: dict[str, Any] = {}
    for key, value in flat.items():
        *sections, name = key.split(".")
        table = nested
        for section in sections:
            if not isinstance(table := table.setdefault(section, {}), dict):
                raise ValueError(f"{key} is given, but {section} is not a table")
        table[name] = copy.deepcopy(value)
    return nested


def is_free(key: str) -> bool:
    """Whether a key is within one of the `FREE_TABLES`."""
    return not FREE_TABLES.isdisjoint(key.split(".")[:-1])


def _standard_key(key: str) -> str:
    """The keys within a free table stay as they were typed."""
    parts = normalise(key).split(".")
    own = next((at for at, part in enumerate(parts, 1) if part in FREE_TABLES), len(parts))
    return ".".join(parts[:own] + key.strip().split(".")[own:])


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return value.item() if isinstance(value, np.generic) else value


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
        if problem["type"] == "extra_forbidden":
            raise unknown("key", key, kind.model_fields) from None
        cause = problem["msg"].replace("Input should", "it should")
        raise ValueError(f"{key} cannot be {problem['input']!r}: {cause}") from None
