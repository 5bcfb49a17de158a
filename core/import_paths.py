"""Code that is imported by name: `python:package.module:factory`, and optional extras.

A stored file may come from anyone, so code that it names runs only once the user has named it too.
"""

import importlib
import importlib.util
import sys
import sysconfig
import traceback
from collections.abc import Callable
from pathlib import Path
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


def split_text(name: Any) -> tuple[str, str]:
    """An agent's `python:module:factory:TEXT`, as its code and its text. Other names have none."""
    parts = name.split(":", 3) if is_import_path(name) else []
    return (":".join(parts[:3]), parts[3]) if parts[3:] and parts[3] else (name, "")


def allow_code(name: str) -> None:
    """Let the models and runs that this process opens import `python:package.module:name`."""
    _allowed.add(check_import_path(split_text(name)[0]))


def allowed_code() -> list[str]:
    """To pass on to the processes that work for this one."""
    return sorted(_allowed)


def is_allowed(name: str) -> bool:
    return not is_import_path(name) or check_import_path(name) in _allowed


def import_named(name: str) -> Callable[..., Any]:
    """The function or class that `name` stands for. Its module may be in the current folder.

    A name from a stored file must pass `is_allowed` first.
    """
    _, module, attribute = check_import_path(name).split(":")
    allow_code(name)
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # Last, so that it cannot shadow an installed package.
    importlib.invalidate_caches()
    try:
        found = getattr(importlib.import_module(module), attribute)
    except Exception as error:
        raise ValueError(f"cannot import {name}: {type(error).__name__}: {error}") from error
    if not callable(found):
        raise ValueError(f"{name} must be a function or a class, not {found!r}")
    return found


def call_named(name: str, *arguments: Any) -> Any:
    factory = import_named(name)
    try:
        return factory(*arguments)
    except Exception as error:
        raise ValueError(f"cannot make {name}: {type(error).__name__}: {error}") from error


def users_line(error: BaseException | None) -> str | None:
    """The innermost file and line of named code that an error, or its cause, passed through."""
    if error is None:
        return None
    lines = [
        f"{Path(frame.f_code.co_filename).name}, line {number}"
        for frame, number in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] in _named_packages()
    ]
    return users_line(error.__cause__) or (lines[-1] if lines else None)


def users_sources() -> list[str]:
    """The named modules and packages that are not installed, and their imported neighbours."""
    places = {
        name: Path(path)
        for name, module in list(sys.modules.items())
        if name.isidentifier() and not name.startswith("__") and name != "fourfold"
        for path in vars(module).get("__path__") or [vars(module).get("__file__")]
        if path
    }
    installed = {Path(path) for path in sysconfig.get_paths().values()}
    homes = {places[name].parent for name in _named_packages() & places.keys()} - installed
    return sorted(str(path) for path in places.values() if path.parent in homes)


def _named_packages() -> set[str]:
    return {name.split(":")[1].partition(".")[0] for name in _allowed} - {"fourfold"}


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise ValueError(
                f"this needs {module}: in Fourfold's folder, run pip install -e '.[{extra}]'"
            )
