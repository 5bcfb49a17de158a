"""Where compiled kernels are kept. Whatever is wrong with it, they are just compiled again.

Numba notices edits only to a cached function's own file, not to what that function calls. So the
folder is named after everything that goes into the machine code.
"""

import functools
import hashlib
import os
import pickle
import re
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.serialize import dumps

_WITH_KERNELS = ("envs", "agents", "training")
_LIBRARIES = ("fourfold", "numba", "numpy", "llvmlite", "math")
_KERNEL = re.compile(
    rb"@(entry|routine|inline|kernel|unordered|implements|intrinsic)|(import|from) numba"
)
_IMPORT_OF_A_CONSTANT = re.compile(r"from (\.+)([\w.]+) import (?:\([^)]*|.*)\b[A-Z][A-Z_0-9]+\b")


def is_users(thing: Any) -> bool:
    """Whether a function, a class or a module is from outside Fourfold and its libraries."""
    name = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__
    return str(name).partition(".")[0] not in _LIBRARIES


def folder_for(rules_class: type, functions: Iterable[FunctionType]) -> Path | None:
    """For a game's code that is compiled from `functions`; None if it cannot be kept."""
    if not _is_importable(rules_class):
        return None  # Another process would not know the class again.
    try:
        game = f"{rules_class.__module__}.{rules_class.__qualname__}"
        folder = _root() / digest_of([rules_class, *functions]) / game
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError):  # Nothing writable, or no home.
        return None
    return folder


def digest_of(definitions: list[Any]) -> str:
    """Return a hash of all that goes into the machine code for some classes and functions."""
    digest = hashlib.sha256(_own_sources())
    for fact in _facts(definitions, [], set()):
        digest.update(fact.encode())
    return digest.hexdigest()[:16]


def _is_importable(rules_class: type) -> bool:
    """Return whether the class's name leads to it, and not to a namesake or to nothing."""
    found = sys.modules.get(rules_class.__module__)
    for name in rules_class.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is rules_class and rules_class.__module__ != "__main__"


def _root() -> Path:
    if chosen := os.environ.get("FOURFOLD_CACHE_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fourfold"


@functools.cache
def _own_sources() -> bytes:
    digest = hashlib.sha256(numba.__version__.encode())
    for path in sorted(compiled_files()):
        digest.update(path.read_bytes())
    return digest.digest()


def compiled_files() -> set[Path]:
    """The games' folders, each other file with a kernel, and the files of their constants."""
    package, files = Path(__file__).parents[2], set[Path]()
    waiting = [
        path
        for name in _WITH_KERNELS
        for path in (package / name).rglob("*.py")
        if path.parents[1] == package / "envs" or _KERNEL.search(path.read_bytes())
    ]
    while waiting:
        if (path := waiting.pop()) not in files and path.is_file():
            files.add(path)
            for dots, module in _IMPORT_OF_A_CONSTANT.findall(path.read_text("utf-8")):
                waiting.append(path.parents[len(dots) - 1] / f"{module.replace('.', '/')}.py")
    return files


def _facts(thing: Any, names: list[str], seen: set[Any]) -> Iterator[str]:
    """The code of a user's functions, and every value that Numba would freeze into them.

    These may come from any file, or from none. `names` are those that the code in hand uses.
    """
    thing = getattr(thing, "py_func", None) or getattr(thing, "_defn", thing)
    if isinstance(thing, FunctionType | ModuleType | type):
        visit = thing, *(names if isinstance(thing, ModuleType) else [])
        if visit not in seen and is_users(thing):
            seen.add(visit)
            yield from _facts(*_contents(thing, names), seen)
        elif not isinstance(thing, ModuleType):
            yield thing.__qualname__
    elif isinstance(thing, CodeType):
        yield f"{thing.co_code!r} {thing.co_names}"
        yield from _facts(thing.co_consts, names, seen)
    elif isinstance(thing, list | tuple | frozenset):
        yield f"{len(thing)} {getattr(thing, '_fields', '')}"
        for each in sorted(thing, key=repr) if isinstance(thing, frozenset) else thing:
            yield from _facts(each, names, seen)
    elif isinstance(thing, np.ndarray):
        yield f"{thing.dtype} {thing.shape} {thing.tobytes().hex()}"
    else:
        yield repr(thing)


def _contents(thing: FunctionType | ModuleType | type, names: list[str]) -> tuple[Any, list[str]]:
    if isinstance(thing, ModuleType):
        return [vars(thing).get(name) for name in names], names
    if isinstance(thing, type):  # A NamedTuple or an enumeration.
        return repr([getattr(thing, name, None) for name in ("_fields", "__members__")]), names
    names = list(_names(thing.__code__))
    cells = [cell.cell_contents for cell in thing.__closure__ or ()]
    return [thing.__code__, thing.__defaults__, cells, *map(thing.__globals__.get, names)], names


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


class CheckedFiles:
    """Wraps the files of one function's cache, which Numba would trust to be whole."""

    def __init__(self, files: Any) -> None:
        self._files, self.flush = files, files.flush

    def save(self, key: Any, compiled: Any) -> None:
        content = dumps((key, compiled))
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            self._files.save(key, (zlib.crc32(content), content))

    def load(self, key: Any) -> Any:
        try:
            checksum, content = self._files.load(key) or (0, None)
            if content is None or zlib.crc32(content) != checksum:
                return None
            stored_key, compiled = pickle.loads(content)
        except Exception:  # A damaged pickle may raise anything.
            with suppress(OSError):
                self.flush()
            return None
        return compiled if stored_key == key else None  # Two processes may pick one file's name.
