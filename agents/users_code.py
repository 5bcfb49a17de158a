"""Users' own agents and networks, named as `python:package.module:factory`.

A model file may come from anyone, so the module that it names is imported only if the user has
allowed that very name.
"""

import importlib
from typing import Any

_allowed: set[str] = set()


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


def allow_network(name: str) -> None:
    """Let this process load models whose network is `python:package.module:factory`."""
    _allowed.add(check_import_path(name))


def require_allowed(name: str, model: object) -> None:
    if is_import_path(name) and name not in _allowed:
        raise ValueError(
            f"loading {model} would run the code of {name}. If you trust it, pass "
            f"--allow-network {name}, or call fourfold.agents.allow_network"
        )
