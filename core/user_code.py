"""The files behind a user's `python:` names, read once so that what is recorded is what runs.

One rule holds in a script, a notebook and a worker process. A run reads its files as it starts,
and imports from that text. If a module was imported earlier, and it or a module that it imports
may have had another text then, it is imported again.
"""

import ast
import importlib.abc
import importlib.machinery
import importlib.util
import logging
import os
import sys
import time
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import CodeType, ModuleType
from typing import Self

import psutil

from .import_paths import import_named, is_installed, make_current_folder_importable, users_line
from .source_code import imported_modules, statements_behind

MAIN_MODULE = "__main__"
MAIN_SCRIPT = "__main__.py"
SCRIPT_FILES = "__fourfold_files__"
CLOCK_TICK = 0.02  # In seconds. The system rounds the times of processes and files to less.

_log = logging.getLogger("fourfold")


def _process_start_time() -> float:
    started = psutil.Process().create_time()
    if sys.platform == "linux":  # There, psutil counts from a boot time in whole seconds.
        exact_boot_time = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
        started += exact_boot_time - psutil.boot_time()
    return started + CLOCK_TICK


_PROCESS_START = _process_start_time()


@dataclass(frozen=True)
class SourceFile:
    """A module's file, as it was when it was read."""

    path: Path
    text: str
    imports: frozenset[str]
    """The modules that it may import."""
    predates_process: bool = field(compare=False)
    """Whether it had not changed since this process started."""


Files = dict[str, SourceFile]
"""Source files, by the name of their module."""


@dataclass(frozen=True)
class UserCode:
    """Some `python:` names, with their modules and the user's other modules that those import."""

    names: list[str]
    files: Files

    @classmethod
    def read(cls, names: Iterable[str]) -> Self:
        """Read the files behind `names`, and import those."""
        names = sorted(set(names))
        if not names:
            return cls([], {})
        make_current_folder_importable()
        # A module may extend `sys.path`, so all its helpers can be found only once it has run.
        with cls._read_files(names).imported():
            return cls._read_files(names)

    @classmethod
    def _read_files(cls, names: list[str]) -> Self:
        files: Files = {}
        for name in names:
            _, module, _ = name.split(":")
            if module != MAIN_MODULE:
                _read_with_imports(module, files, named_package=module.partition(".")[0])
        return cls(names, files | _script_files(_names_in_script(names)))

    def texts(self) -> dict[str, str]:
        """Return the text of each file, by a relative path such as `ideas/loss.py`."""
        texts = {}
        for module, file in self.files.items():
            ending = "/__init__.py" if file.path.name == "__init__.py" else ".py"
            texts[module.replace(".", "/") + ending] = file.text
        return texts

    def is_same_code(self, file_name: str, earlier_text: str) -> bool:
        """Return whether a file differs from an earlier text at most in comments and layout.

        The main script also holds the call that trains or resumes, so only the statements behind
        the named code count in it.
        """
        dumps = []
        for text in (self.texts()[file_name], earlier_text):
            statements = _statements(text)
            if file_name == MAIN_SCRIPT:
                statements = statements_behind(_names_in_script(self.names), statements)
            dumps.append([ast.dump(statement) for statement in statements])
        return dumps[0] == dumps[1]

    @contextmanager
    def imported(self) -> Iterator[None]:
        """Import the names from the text that was read, which later imports in this context get."""
        stale = [module for module in self.files if self._is_stale(module)]
        importer = _Importer(self.files, {module: _unload(module) for module in stale})
        sys.meta_path.insert(0, importer)
        try:
            for name in self.names:
                import_named(name)
            yield
        except SystemExit as error:
            if error.code or not users_line(error):
                raise
            # With status 0, the program would seem to have finished its work.
            raise ValueError(f"{users_line(error)} called sys.exit()") from None
        finally:
            sys.meta_path.remove(importer)
            for name, module in importer.unloaded.items():
                if name not in sys.modules:  # It was not needed, or it failed.
                    _put_back(name, module)

    def _is_stale(self, name: str) -> bool:
        """Return whether a loaded module may hold code from another text than was read."""
        module = sys.modules.get(name)
        if module is None or name == MAIN_MODULE:
            return False
        dependencies = _dependencies(name, self.files)
        loader = getattr(module, "__loader__", None)
        if isinstance(loader, _Loader):
            return dependencies != _dependencies(name, loader.files)
        is_same_file = _file_of(module) == self.files[name].path
        return not (is_same_file and all(file.predates_process for file in dependencies.values()))


def _dependencies(module: str, files: Files) -> Files:
    """Return a module's file, and all that it imports, directly or not."""
    found: Files = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name in files and name not in found:
            found[name] = files[name]
            waiting += found[name].imports
    return found


class _Loader(importlib.machinery.SourceFileLoader):
    """Runs the text that was read, and never the file on disk or its cached bytecode."""

    def __init__(self, name: str, files: Files, earlier_module: ModuleType | None) -> None:
        super().__init__(name, str(files[name].path))
        self.files = files
        self._earlier_module = earlier_module

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> ModuleType | None:
        """Empty and reuse an earlier module, so that the user's own `import` of it stays valid."""
        if self._earlier_module is not None:
            self.get_code(self.name)  # A syntax error must leave the module as it was.
            if not isinstance(self._earlier_module.__loader__, _Loader):
                _log.warning("Importing %s again, in case it was edited since.", self.name)
            namespace = vars(self._earlier_module)
            for attribute in list(namespace):
                if f"{self.name}.{attribute}" not in sys.modules:  # Submodules stay.
                    del namespace[attribute]
        return self._earlier_module

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.files[self.name].text, self.path, "exec", dont_inherit=True)


@dataclass(eq=False)
class _Importer(importlib.abc.MetaPathFinder):
    """Makes `import` take the user's modules from the text that was read."""

    files: Files
    unloaded: dict[str, ModuleType]

    def find_spec(self, fullname: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        if fullname not in self.files:
            return None
        loader = _Loader(fullname, self.files, self.unloaded.get(fullname))
        return importlib.util.spec_from_file_location(fullname, loader.path, loader=loader)


def _unload(name: str) -> ModuleType:
    package, _, attribute = name.rpartition(".")
    if package in sys.modules:  # Otherwise `from package import module` would still find it.
        vars(sys.modules[package]).pop(attribute, None)
    return sys.modules.pop(name)


def _put_back(name: str, module: ModuleType) -> None:
    """Undo `_unload`, for a module that the next run will again take to be stale."""
    module.__loader__ = None
    sys.modules[name] = module
    package, _, attribute = name.rpartition(".")
    if package in sys.modules:
        setattr(sys.modules[package], attribute, module)


def _names_in_script(names: list[str]) -> tuple[str, ...]:
    prefix = f"python:{MAIN_MODULE}:"
    return tuple(name.removeprefix(prefix) for name in names if name.startswith(prefix))


def _script_files(names: tuple[str, ...]) -> Files:
    """Read the main script, and the modules that these names of it use.

    A script cannot be imported again, so it keeps each of its files as that was first read.
    """
    script = sys.modules[MAIN_MODULE]
    path = _file_of(script)
    if not names or path is None or not path.is_file():  # A notebook has no file.
        return {}
    package = script.__package__ or ""
    first_read: Files = vars(script).setdefault(SCRIPT_FILES, {})

    whole = first_read.get(MAIN_MODULE) or _read_file(path, package)
    used = statements_behind(names, _statements(whole.text))
    files = {MAIN_MODULE: replace(whole, imports=_imports(used, package))}
    for module in files[MAIN_MODULE].imports:
        _read_with_imports(module, files)

    for module, file in files.items():
        is_new = module in sys.modules and module not in first_read
        if is_new and not (file.predates_process or _is_running(file)):
            raise ValueError(
                f"{file.path} changed after Python started, so the script may be running other "
                "code than that file has: start the script again, in a new process"
            )
        if module != MAIN_MODULE:
            files[module] = first_read.setdefault(module, file)
    first_read[MAIN_MODULE] = whole
    return files


def _is_running(script: SourceFile) -> bool:
    """Return whether this call comes from exactly the code in that file."""
    with suppress(SyntaxError, ValueError):
        code = compile(script.text, script.path, "exec", dont_inherit=True)
        return any(frame.f_code == code for frame, _ in traceback.walk_stack(None))
    return False


def _read_with_imports(module: str, files: Files, named_package: str = "") -> None:
    """Add a user's module to `files`, with the packages above it and all that it imports.

    Installed libraries are left out, but for the package that the user named.
    """
    top_level = module.partition(".")[0]
    if module in files or top_level in ("", "fourfold", MAIN_MODULE, *sys.stdlib_module_names):
        return

    parent = module.rpartition(".")[0]
    path = _find_file(module)
    if path is not None and (top_level == named_package or not is_installed(path)):
        package = module if path.name == "__init__.py" else parent
        files[module] = _read_file(path, package)
        for imported in files[module].imports:
            _read_with_imports(imported, files, named_package)
    _read_with_imports(parent, files, named_package)


def _find_file(module: str) -> Path | None:
    """Return the source file that a new process would import, or else the one that is loaded."""
    top_level, *inner = module.split(".")
    spec = importlib.machinery.PathFinder.find_spec(top_level)
    with suppress(ValueError):  # It is loaded, but not from any file.
        spec = spec or importlib.util.find_spec(top_level)
    if spec is None:
        return None

    candidates = [Path(spec.origin)] if spec.origin and not inner else []
    for folder in spec.submodule_search_locations or []:
        if inner:
            candidates.append(Path(folder, *inner, "__init__.py"))
            candidates.append(Path(folder, *inner).with_suffix(".py"))
    for path in candidates:
        if path.suffix == ".py" and path.is_file():
            return path.absolute()

    loaded = _file_of(sys.modules.get(module))
    if loaded is not None and not loaded.exists() and not is_installed(loaded):
        raise ValueError(f"{loaded} was imported, and is now gone: restore it, or restart Python")
    return None


def _read_file(path: Path, package: str) -> SourceFile:
    text = importlib.util.decode_source(path.read_bytes())
    # A copy can keep its old modification time, but not its old change time, which Windows lacks.
    statuses = (path.stat(), path.lstat())  # The file may be a link.
    changed = max(status.st_mtime if os.name == "nt" else status.st_ctime for status in statuses)
    imports = _imports(_statements(text), package)
    return SourceFile(path, text, imports, predates_process=changed < _PROCESS_START)


def _imports(statements: list[ast.stmt], package: str) -> frozenset[str]:
    """Return the modules that the statements may import, and the packages above those."""
    imports = set()
    for module in imported_modules(statements, package):
        parts = module.split(".")
        imports |= {".".join(parts[:depth]) for depth in range(1, len(parts) + 1)}
    return frozenset(imports)


def _statements(text: str) -> list[ast.stmt]:
    try:
        return ast.parse(text).body
    except (SyntaxError, ValueError):  # Python reports it, if the file is ever imported.
        return []


def _file_of(module: ModuleType | None) -> Path | None:
    path = getattr(module, "__file__", None)
    return Path(path).absolute() if isinstance(path, str) else None
