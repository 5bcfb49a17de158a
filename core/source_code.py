"""The source behind a `python:` name: its module, and those that it imports from beside it."""

import ast
import importlib
import importlib.util
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from .import_paths import import_named

Sources = dict[str, str]
"""The text of each file, by a path such as `ideas/loss.py`."""

MAIN_SCRIPT = "__main__.py"

_last_seen: dict[Path, str] = {}


def current_sources(names: Iterable[str]) -> Sources:
    """Import these names, and return their source as it is on disk.

    Files that were edited since an earlier call are loaded again, so that this is what runs.
    """
    sources: Sources = {}
    for name in names:
        import_named(name)
        is_stale = False
        for relative, (module, path) in _files(name.split(":")[1]).items():
            sources[relative] = text = importlib.util.decode_source(path.read_bytes())
            # A module holds on to what it imported, so all that follow are loaded again too.
            is_stale |= _last_seen.get(path, text) != text and module != "__main__"
            if is_stale and module in sys.modules:
                Path(importlib.util.cache_from_source(str(path))).unlink(missing_ok=True)
                importlib.reload(sys.modules[module])
            _last_seen[path] = text
    return sources


def is_same_code(first: str, second: str) -> bool:
    """Whether two texts differ at most in comments and layout."""
    with suppress(SyntaxError, ValueError):
        return ast.dump(ast.parse(first)) == ast.dump(ast.parse(second))
    return False


def _files(named: str) -> dict[str, tuple[str, Path]]:
    """Modules and their files, each after those that it imports.

    They are found by reading, so they do not depend on what this process has happened to import.
    """
    package = named.partition(".")[0]
    top = sys.modules[package]
    places = [*getattr(top, "__path__", []), getattr(top, "__file__", None)]
    if not places[0] or not (place := Path(places[0])).exists():  # Such as a notebook.
        return {}
    if package == "__main__":
        return {MAIN_SCRIPT: (package, place)}
    home, files, seen = place.parent, {}, set[str]()
    is_installed = str(home) in sysconfig.get_paths().values()

    def visit(module: str) -> None:
        own = module.partition(".")[0]
        if module in seen or own in ("", "fourfold") or (is_installed and own != package):
            return
        seen.add(module)
        visit(parent := module.rpartition(".")[0])
        stem = module.replace(".", "/")
        for relative, within in ((f"{stem}/__init__.py", module), (f"{stem}.py", parent)):
            if (path := home / relative).is_file():
                for imported in _imports(path, within):
                    visit(imported)
                files[relative] = module, path
                return

    visit(named)
    return files


def _imports(path: Path, package: str) -> Iterator[str]:
    """Every module that a file may import, also within its functions."""
    with suppress(SyntaxError, ValueError):  # Python will report it, if it is ever imported.
        for node in ast.walk(ast.parse(path.read_bytes())):
            match node:
                case ast.Import(names):
                    yield from (each.name for each in names)
                case ast.ImportFrom(module, names, level) if package or not level:
                    base = importlib.util.resolve_name("." * level + (module or ""), package)
                    yield from (f"{base}.{each.name}" for each in names)
                case ast.Call(function, [ast.Constant(str(module)), *_]):
                    if ast.unparse(function).endswith(("import_module", "__import__")):
                        yield module
