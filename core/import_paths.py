"""Code that is imported by name: `python:package.module:factory`, and optional extras."""

import importlib
import importlib.util
from typing import Any


def is_import_path(name: object) -> bool:
    return isinstance(name, str) and name.strip().lower().startswith("python:")


def check_import_path(name: str) -> str:
    """`name` in its standard form. Nothing is imported."""
    parts = name.strip().split(":")
    if len(parts) != 3 or parts[0].lower() != "python" or not all(parts):
        raise ValueError(f"{name!r} must have the form python:package.module:factory")
    return ":".join(["python", *parts[1:]])


def call_import_path(name: str, *arguments: Any) -> Any:
    _, module, factory = check_import_path(name).split(":")
    try:
        return getattr(importlib.import_module(module), factory)(*arguments)
    except Exception as error:
        raise ValueError(f"cannot make {name}: {type(error).__name__}: {error}") from error


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise ValueError(f"this needs {module}: pip install 'fourfold[{extra}]'")
