"""Compiling a kernel once, and only as far as its callers need.

Left alone, Numba compiles it again for each kind of caller, and each time optimises it and makes
machine code, although only the copy that is merged into an entry ever runs.
"""

from types import SimpleNamespace
from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from .cache import is_users

_compiled: dict[Any, Any] = {}


class EntryCompiler(Compiler):
    def compile_extra(self, func: Any) -> Any:
        state: Any = self.state
        state.library = _OptimisedAsAWhole(state.targetctx.codegen(), func.__qualname__)
        state.library.enable_object_caching()
        return super().compile_extra(func)


class KernelCompiler(Compiler):
    def compile_extra(self, func: Any) -> Any:
        state: Any = self.state
        if not is_users(func):  # Whose kernel might depend on the size of an argument.
            state.args = tuple(types.int64 if it == types.int32 else it for it in state.args)
        if (key := (func, tuple(state.args), str(state.flags.fastmath))) not in _compiled:
            state.library = _OnlyForLinking(state.targetctx.codegen(), func.__qualname__)
            _compiled[key] = super().compile_extra(func)
        return _compiled[key]._replace(metadata={})  # Each caller notes its own timings there.


class _OptimisedAsAWhole(JITCodeLibrary):
    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _OnlyForLinking(_OptimisedAsAWhole):
    codegen: Any = SimpleNamespace(set_env=lambda *_: None)

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
