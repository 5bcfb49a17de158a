"""Settings that are typed on a command line, as `KEY=VALUE` words."""

import ast
import tomllib
from contextlib import suppress
from typing import Any

import pydantic

from .settings import Flat, Settings, fields_along, standard_key


def parse_overrides(words: list[str], schema: type[pydantic.BaseModel] = Settings) -> Flat:
    """Return the settings in `KEY=VALUE` words. A key's type in `schema` decides how it is read."""
    settings: Flat = {}
    for word in words:
        key, equals_sign, text = word.partition("=")
        if not equals_sign or not key.strip():
            raise ValueError(f"expected KEY=VALUE, as in minutes=5, not {word!r}")
        if key in settings:
            raise ValueError(f"{key} is given twice")

        fields = fields_along(schema, standard_key(key))
        is_known = len(fields) == key.count(".") + 1
        annotation = fields[-1].annotation if is_known else pydantic.JsonValue
        settings[key] = _read_as(annotation, text.strip())
    return settings


def _read_as(annotation: Any, text: str) -> Any:
    """Return the first reading of `text` that has the right type.

    If none has, the literal one is returned, and the check of the settings will say what is wrong.
    """
    literal = _literal(text)
    list_items = [part.strip(" '\"") for part in text.strip("[]").split(",") if part.strip()]
    readings = [literal, text, list_items, [_literal(part) for part in list_items]]
    if isinstance(literal, float) and literal.is_integer():  # Such as iterations=1e6.
        readings.append(int(literal))

    adapter = pydantic.TypeAdapter(annotation)
    for reading in readings:
        with suppress(pydantic.ValidationError):
            adapter.validate_python(reading, strict=True)
            return reading
    return literal


def _literal(text: str) -> Any:
    """Read a value as TOML writes it, or as Python does, which is how sweep tools pass theirs."""
    with suppress(tomllib.TOMLDecodeError):
        as_toml = text.lower() if text.lower() in ("true", "false") else text
        return tomllib.loads(f"value = {as_toml}")["value"]
    for number_type in (int, float):  # TOML refuses 007, .5 and 5.
        with suppress(ValueError):
            return number_type(text)
    if text.startswith(("[", "{", "None")):
        with suppress(ValueError, SyntaxError, TypeError):
            return ast.literal_eval(text)
    return text
