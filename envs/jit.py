"""How kernels are compiled and cached.

A `kernel` is compiled code that other compiled code calls. An `entry` is compiled code that Python
calls, with a game's rules as its first argument, and a `routine` is called by its address. All run
without the GIL and Numba's reference counting, so they cannot allocate: callers pass in the arrays.
"""

import threading
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar, cast

import numba
from numba.core import config
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.extending import register_jitable

from .compiling.cache import CheckedFiles, digest_of, folder_for, is_users
from .compiling.errors import KernelError, explain
from .compiling.names import give_unique_name, use_unique_symbols
from .compiling.pipeline import EntryCompiler, KernelCompiler
from .compiling.waiting import compiling

Params = ParamSpec("Params")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
INLINE: Any = OPTIONS | {"forceinline": True, "pipeline_class": KernelCompiler}

IMPLEMENTATIONS: defaultdict[type, dict[str, Any]] = defaultdict(dict)
"""For each class of rules, its version of each function of the contract, by name."""

_lock = threading.Lock()

use_unique_symbols()


def add_implementation(rules_class: type, name: str, function: Callable[..., Any]) -> None:
    """Record a game's version of the contract's function `name`."""
    implementations = IMPLEMENTATIONS[rules_class]
    if not implementations:
        give_unique_name(rules_class)

    # Code that is already compiled for this class would go on calling the earlier version.
    earlier = implementations.setdefault(name, function)
    if earlier is not function and digest_of([earlier]) != digest_of([function]):
        raise ValueError(
            f"{rules_class.__qualname__} already has another {name}. Each game needs a rules class "
            "of its own, so after an edit, define the class again along with its kernels"
        )


def kernel(function: Function) -> Function:
    """Make `function` callable from compiled code."""
    return cast(Function, register_jitable(**INLINE | {"forceinline": False})(function))


def inline(function: Function) -> Function:
    """A `kernel` that is merged into its callers, for small functions in hot loops."""
    return cast(Function, register_jitable(**INLINE)(function))


def unordered(function: Function) -> Function:
    """An `inline` that may regroup its arithmetic, so that sums of floats can use vectors."""
    options = INLINE | {"fastmath": {"reassoc", "contract"}}
    return cast(Function, register_jitable(**options)(function))


class Entry(Generic[Params, Result]):
    """A function that is compiled, and cached on disk, once for each game's class of rules."""

    def __init__(self, function: Callable[Params, Result], **options: Any) -> None:
        self._function = function
        self._options = OPTIONS | options | {"nogil": True, "pipeline_class": EntryCompiler}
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
                    self._by_rules[rules_class] = _jit(self._function, rules_class, self._options)
        return self._by_rules[rules_class]


entry = Entry


class Routine(Generic[Params]):
    """Like an `Entry`, but it returns an `int`, and is called with `calls.call_at`.

    So two large kernels can take turns without Python, and are not compiled again for each pairing.
    """

    def __init__(self, function: Callable[Params, int]) -> None:
        self._entry = Entry(function, no_cpython_wrapper=True)

    def address(self, *args: Params.args, **kwargs: Params.kwargs) -> int:
        """Of the machine code for arguments of exactly these types."""
        dispatcher, types = self._entry._dispatcher(type(args[0])), tuple(map(numba.typeof, args))
        dispatcher.compile(types)
        compiled = dispatcher.overloads[types]
        return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


routine = Routine


def cache_folder(rules_class: type, *users_functions: Any) -> Path | None:
    """Where one game's compiled code is kept, or None if it cannot be kept."""
    return folder_for(rules_class, [*IMPLEMENTATIONS[rules_class].values(), *users_functions])


def _jit(function: Callable[..., Any], rules_class: type, options: dict[str, Any]) -> Any:
    if cast(Any, config).DISABLE_JIT:
        raise KernelError("NUMBA_DISABLE_JIT is not supported: Fourfold's kernels must be compiled")
    folder = cache_folder(rules_class, *filter(is_users, [function]))
    # Numba reads CACHE_DIR while it decorates, so the user's own setting can be put straight back.
    settings = cast(Any, config)
    users_setting, settings.CACHE_DIR = settings.CACHE_DIR, str(folder)
    try:
        dispatcher: Any = numba.njit(cache=folder is not None, **options)(function)
    finally:
        settings.CACHE_DIR = users_setting
    if folder:
        dispatcher._cache._cache_file = CheckedFiles(dispatcher._cache._cache_file)
    numbas_compile = dispatcher.compile

    def compile_for(types: tuple[Any, ...]) -> Any:
        if known := dispatcher.overloads.get(types):
            return known.entry_point
        try:
            with compiling(is_cached=folder is not None):
                return numbas_compile(types)
        except (NumbaError, UnsupportedBytecodeError) as error:
            if not is_users(rules_class):
                raise
            raise explain(error, types[0], IMPLEMENTATIONS[rules_class]) from None

    dispatcher.compile = compile_for
    return dispatcher
