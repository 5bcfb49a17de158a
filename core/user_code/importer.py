"""Importing modules from text that was read earlier, in place of what is on disk now."""

import importlib.abc
import importlib.machinery
import importlib.util
import logging
import sys
from dataclasses import dataclass
from types import CodeType, ModuleType

from .files import Files

_log = logging.getLogger("fourfold")


class TextLoader(importlib.machinery.SourceFileLoader):
    """Runs the text that was read, and never the file on disk or its cached bytecode."""

    def __init__(self, name: str, files: Files, earlier_module: ModuleType | None) -> None:
        super().__init__(name, str(files[name].path))
        self.files = files
        self._earlier_module = earlier_module

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> ModuleType | None:
        """Empty and reuse an earlier module, so that the user's own `import` of it stays valid."""
        if self._earlier_module is not None:
            self.get_code(self.name)  # A syntax error must leave the module as it was.
            if not isinstance(self._earlier_module.__loader__, TextLoader):
                _log.warning("Importing %s again, in case it was edited since.", self.name)
            namespace = vars(self._earlier_module)
            for attribute in list(namespace):
                if f"{self.name}.{attribute}" not in sys.modules:  # Submodules stay.
                    del namespace[attribute]
        return self._earlier_module

    def get_code(self, fullname: str) -> CodeType:
        """Compile the module's text."""
        return compile(self.files[self.name].text, self.path, "exec", dont_inherit=True)


@dataclass(eq=False)
class TextImporter(importlib.abc.MetaPathFinder):
    """Makes `import` take the user's modules from the text that was read."""

    files: Files
    unloaded: dict[str, ModuleType]

    def find_spec(self, fullname: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        """Return how to load one of the user's modules, or None for any other module."""
        if fullname not in self.files:
            return None
        loader = TextLoader(fullname, self.files, self.unloaded.get(fullname))
        return importlib.util.spec_from_file_location(fullname, loader.path, loader=loader)


def unload(name: str) -> ModuleType:
    """Take a module out of those that are loaded, so that its next import runs it again."""
    package, _, attribute = name.rpartition(".")
    if package in sys.modules:  # Otherwise `from package import module` would still find it.
        vars(sys.modules[package]).pop(attribute, None)
    return sys.modules.pop(name)


def put_back(name: str, module: ModuleType) -> None:
    """Undo `unload`, for a module that the next run will again take to be stale."""
    module.__loader__ = None
    sys.modules[name] = module
    package, _, attribute = name.rpartition(".")
    if package in sys.modules:
        setattr(sys.modules[package], attribute, module)
