"""How kernels are compiled and cached.

A `kernel` is compiled code that other compiled code calls. An `entry` is compiled code that Python
calls, with a game's rules as its first argument. Both release the GIL and run without Numba's
reference counting, so they cannot allocate: callers pass in the arrays to fill.
"""

import functools
import hashlib
import inspect
import logging
import os
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar, cast

import numba
from numba.core import config, event
from numba.extending import register_jitable

Params = ParamSpec("Params")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}

_WITH_KERNELS = ("envs", "agents", "training")

_log = logging.getLogger("fourfold")
_lock = threading.Lock()
_source_files: set[Path] = set()
_dispatchers: set[Any] = set()


def kernel(function: Function) -> Function:
    """Make `function` callable from compiled code."""
    _source_files.add(Path(inspect.getfile(function)))
    return cast(Function, register_jitable(**OPTIONS)(function))


def inline(function: Function) -> Function:
    """A `kernel` that is merged into its callers, for small functions in hot loops."""
    _source_files.add(Path(inspect.getfile(function)))
    return cast(Function, register_jitable(forceinline=True, **OPTIONS)(function))


class Entry(Generic[Params, Result]):
    """A function that is compiled, and cached on disk, once for each game's class of rules."""

    def __init__(self, function: Callable[Params, Result]) -> None:
        self._function = function
        self._by_rules: dict[type, Any] = {}
        self.__doc__ = function.__doc__

    def __call__(self, *args: Params.args, **kwargs: Params.kwargs) -> Result:
        return self._dispatcher(type(args[0]))(*args, **kwargs)

    def unchecked(self, *args: Params.args, **kwargs: Params.kwargs) -> Callable[Params, Result]:
        """The machine code for arguments of exactly these types, which it does not check again.

        Skipping the check saves most of the cost of a call from Python.
        """
        return self._dispatcher(type(args[0])).compile(tuple(map(numba.typeof, args)))

    def _dispatcher(self, rules_class: type) -> Any:
        if rules_class not in self._by_rules:
            with _lock:
                if rules_class not in self._by_rules:
                    self._by_rules[rules_class] = _jit(self._function, cache_folder(rules_class))
        return self._by_rules[rules_class]


entry = Entry


def _jit(function: Callable[..., Any], folder: Path | None) -> Any:
    # Numba reads CACHE_DIR while it decorates, so the user's own setting can be put straight back.
    settings = cast(Any, config)
    users_setting = settings.CACHE_DIR
    settings.CACHE_DIR = str(folder)
    try:
        dispatcher = numba.njit(nogil=True, cache=folder is not None, **OPTIONS)(function)
    finally:
        settings.CACHE_DIR = users_setting
    _dispatchers.add(dispatcher)
    return dispatcher


@functools.cache
def cache_folder(rules_class: type) -> Path | None:
    """Where one game's compiled code is kept, or None if it cannot be kept.

    Numba notices edits only to a cached function's own file, not to what that function calls. So
    the folder is named after the content of every kernel source: ours, and those of a user's game.
    """
    package = Path(__file__).parent.parent
    ours = [path for folder in _WITH_KERNELS for path in sorted((package / folder).rglob("*.py"))]
    digest = hashlib.sha256(numba.__version__.encode())
    try:
        for path in ours:
            source = path.read_bytes()
            if b"jit import" in source or b"numba" in source:
                digest.update(source)
        if not rules_class.__module__.startswith("fourfold."):
            for path in sorted(_source_files.difference(ours)):
                digest.update(path.read_bytes())
        game = f"{rules_class.__module__}.{rules_class.__name__}"
        folder = _cache_root() / digest.hexdigest()[:16] / game
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError):  # Nothing writable, no home, or a game typed at a prompt.
        return None
    return folder


def _cache_root() -> Path:
    if chosen := os.environ.get("FOURFOLD_CACHE_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fourfold"


class _CompileNotice(event.Listener):
    """Explains the wait, the first time that a process has to compile."""

    shown = False

    def on_start(self, event: Any) -> None:
        if not self.shown and event.data["dispatcher"] in _dispatchers:
            self.shown = True
            if event.data["dispatcher"].stats.cache_path:
                _log.warning("Compiling Fourfold's kernels. Later starts use the cache.")
            else:
                _log.warning(
                    "Compiling Fourfold's kernels. To cache them, set FOURFOLD_CACHE_DIR to a "
                    "writable folder."
                )

    def on_end(self, event: Any) -> None:
        pass


_compile_timer = event.TimingListener()
event.register("numba:compile", _CompileNotice())
event.register("numba:compiler_lock", _compile_timer)


def working_clock() -> float:
    """`time.perf_counter`, less the seconds spent compiling kernels or loading them."""
    return time.perf_counter() - (_compile_timer.duration if _compile_timer.done else 0)
