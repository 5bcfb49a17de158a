"""The disk cache of compiled kernels. Whatever is wrong with it, they are just compiled again.

Numba notices edits only to a cached function's own file, and not to what that function calls. So
each cache folder is named after a hash of everything that goes into the machine code: Fourfold's
own source files, and the code and constants of a user's game.
"""

import functools
import hashlib
import os
import pickle
import re
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, cast

import numba
import numpy as np
from numba.core import config
from numba.core.serialize import dumps

_ROOT = Path(__file__).parents[2]
FOLDERS_WITH_KERNELS = (_ROOT / "envs", _ROOT / "agents", _ROOT / "training")

_LIBRARIES = ("fourfold", "numba", "numpy", "llvmlite", "math")
_SIGN_OF_A_KERNEL = re.compile(
    rb"@(entry|routine|inline|kernel|unordered|implements|intrinsic)|(import|from) numba"
)
_IMPORT_OF_A_CONSTANT = re.compile(r"from (\.+)([\w.]+) import (?:\([^)]*|.*)\b[A-Z][A-Z_0-9]+\b")

_numba_settings = cast(Any, config)


def is_users(definition: Any) -> bool:
    """Return whether a function, class or module is from outside Fourfold and its libraries."""
    module = definition.__name__ if isinstance(definition, ModuleType) else definition.__module__
    package = str(module).partition(".")[0]
    return package not in _LIBRARIES


def folder_for(rules_class: type, functions: Iterable[FunctionType]) -> Path | None:
    """Return the cache folder for a game's code, or None if that code cannot be kept."""
    if not _is_importable(rules_class):
        return None  # Another process would not know the class again.
    try:
        game = f"{rules_class.__module__}.{rules_class.__qualname__}"
        folder = _cache_root() / code_digest([rules_class, *functions]) / game
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError):  # Nothing is writable, or there is no home folder.
        return None
    return folder


def cached_dispatcher(function: Callable[..., Any], folder: Path, options: dict[str, Any]) -> Any:
    """Return a Numba dispatcher for `function` that keeps its machine code in `folder`."""
    # Numba reads CACHE_DIR while it decorates, so the user's own setting can be put straight back.
    users_setting = _numba_settings.CACHE_DIR
    _numba_settings.CACHE_DIR = str(folder)
    try:
        dispatcher: Any = numba.njit(cache=True, **options)(function)
    finally:
        _numba_settings.CACHE_DIR = users_setting

    dispatcher._cache._cache_file = CheckedFiles(dispatcher._cache._cache_file)
    return dispatcher


class CheckedFiles:
    """One function's cache files, with a checksum. Numba by itself trusts them to be whole."""

    def __init__(self, files: Any) -> None:
        self._files = files

    def save(self, key: Any, compiled: Any) -> None:
        """Store compiled code under a key, if that is possible."""
        content = dumps((key, compiled))
        record = (zlib.crc32(content), content)
        try:
            self._files.save(key, record)
        except Exception:  # A damaged index may raise anything, or name a file that cannot be made.
            with suppress(Exception):
                self._files.flush()
                self._files.save(key, record)

    def load(self, key: Any) -> Any:
        """Return the compiled code that is stored under a key, or None if it is not there whole."""
        try:
            checksum, content = self._files.load(key) or (0, None)
            if content is None or zlib.crc32(content) != checksum:
                return None
            stored_key, compiled = pickle.loads(content)
        except Exception:  # A damaged pickle may raise anything.
            self.flush()
            return None
        return compiled if stored_key == key else None  # Two processes may pick one file's name.

    def flush(self) -> None:
        """Empty the index of the function's files, if that is possible."""
        with suppress(OSError):
            self._files.flush()


def code_digest(definitions: list[Any]) -> str:
    """Return a hash of all that goes into the machine code for some classes and functions."""
    digest = hashlib.sha256(_digest_of_fourfold())
    # Numba's own key leaves these out, so code without bounds checks would stand in for checked.
    digest.update(f"{_numba_settings.BOUNDSCHECK} {_numba_settings.OPT}".encode())
    for fact in _facts(definitions, names=[], seen=set()):
        digest.update(fact.encode())
    return digest.hexdigest()[:16]


def compiled_files() -> set[Path]:
    """Return Fourfold's source files that bear on machine code.

    They are those in the folders of `envs`, each other file that has a kernel, and each file from
    which any of these imports a constant.
    """
    waiting = [
        path
        for folder in FOLDERS_WITH_KERNELS
        for path in folder.rglob("*.py")
        if path.parents[1] == _ROOT / "envs" or _SIGN_OF_A_KERNEL.search(path.read_bytes())
    ]
    files: set[Path] = set()
    while waiting:
        path = waiting.pop()
        if path in files or not path.is_file():
            continue
        files.add(path)
        for dots, module in _IMPORT_OF_A_CONSTANT.findall(path.read_text("utf-8")):
            package = path.parents[len(dots) - 1]
            waiting.append(package / f"{module.replace('.', '/')}.py")
    return files


def _cache_root() -> Path:
    if chosen := os.environ.get("FOURFOLD_CACHE_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fourfold"


def _is_importable(rules_class: type) -> bool:
    """Return whether the class's name leads to it, and not to a namesake or to nothing."""
    found = sys.modules.get(rules_class.__module__)
    for name in rules_class.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is rules_class and rules_class.__module__ != "__main__"


@functools.cache
def _digest_of_fourfold() -> bytes:
    digest = hashlib.sha256(numba.__version__.encode())
    for path in sorted(compiled_files()):
        digest.update(path.read_bytes())
    return digest.digest()


def _facts(subject: Any, names: list[str], seen: set[Any]) -> Iterator[str]:
    """Yield, as text, the code of a user's functions and every value that Numba freezes into them.

    These may come from any file, or from none, so it follows the objects themselves.

    Args:
        subject: A function, or anything that a function refers to.
        names: The global and attribute names that the referring function uses.
        seen: The definitions that have been described already.
    """
    # Numba's dispatchers and intrinsics each wrap a Python function.
    subject = getattr(subject, "py_func", None) or getattr(subject, "_defn", subject)

    if isinstance(subject, FunctionType | ModuleType | type):
        yield from _facts_of_definition(subject, names, seen)
    elif isinstance(subject, CodeType):
        yield f"{subject.co_code!r} {subject.co_names}"
        yield from _facts(subject.co_consts, names, seen)
    elif isinstance(subject, list | tuple | frozenset):
        yield f"{len(subject)} {getattr(subject, '_fields', '')}"
        members = sorted(subject, key=repr) if isinstance(subject, frozenset) else subject
        for member in members:
            yield from _facts(member, names, seen)
    elif isinstance(subject, np.ndarray):
        yield f"{subject.dtype} {subject.shape} {subject.tobytes().hex()}"
    else:
        yield repr(subject)


def _facts_of_definition(
    definition: FunctionType | ModuleType | type, names: list[str], seen: set[Any]
) -> Iterator[str]:
    """Yield the `_facts` of a function, module or class. A library's are known by their names."""
    if isinstance(definition, ModuleType):
        visit = (definition, *names)  # Each function may use other names of a module.
        if visit not in seen and is_users(definition):
            seen.add(visit)
            yield from _facts([vars(definition).get(name) for name in names], names, seen)
    elif definition in seen or not is_users(definition):
        yield definition.__qualname__
    elif isinstance(definition, type):  # A NamedTuple or an enumeration.
        yield repr([getattr(definition, name, None) for name in ("_fields", "__members__")])
    else:
        seen.add(definition)
        names = list(_names_used(definition.__code__))
        closure = [cell.cell_contents for cell in definition.__closure__ or ()]
        used_globals = [definition.__globals__.get(name) for name in names]
        parts = [definition.__code__, definition.__defaults__, closure, used_globals]
        yield from _facts(parts, names, seen)


def _names_used(code: CodeType) -> Iterator[str]:
    """Yield the global and attribute names in some code, and in the functions nested in it."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_used(constant)
