"""Compiling each kernel once, and only as far as its callers need.

Left alone, Numba compiles a kernel again for each kind of caller. Each time, it optimises it and
makes machine code, although only the copy that is linked into an entry ever runs. Here a kernel
stops at LLVM's intermediate code, and an entry is optimised once, with all its kernels.
"""

from types import SimpleNamespace
from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from .cache import is_users

_compiled_kernels: dict[Any, Any] = {}


class EntryCompiler(Compiler):
    """Numba's compiler, for entries and routines."""

    def compile_extra(self, func: Any) -> Any:
        """Compile a function to machine code that can be cached."""
        state: Any = self.state
        state.library = _OptimisedAsAWhole(state.targetctx.codegen(), func.__qualname__)
        state.library.enable_object_caching()
        return super().compile_extra(func)


class KernelCompiler(Compiler):
    """Numba's compiler, for functions that only compiled code calls."""

    def compile_extra(self, func: Any) -> Any:
        """Compile a function to intermediate code, unless that has been done for these types."""
        state: Any = self.state
        # One version serves both sizes of integer. A user's kernel might depend on the size.
        if not is_users(func):
            state.args = tuple(types.int64 if arg == types.int32 else arg for arg in state.args)

        key = (func, tuple(state.args), str(state.flags.fastmath))
        if key not in _compiled_kernels:
            state.library = _OnlyForLinking(state.targetctx.codegen(), func.__qualname__)
            _compiled_kernels[key] = super().compile_extra(func)
        return _compiled_kernels[key]._replace(metadata={})  # Each caller notes its timings there.


class _OptimisedAsAWhole(JITCodeLibrary):
    """A library that is optimised in one pass at the end, and not function by function too."""

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _OnlyForLinking(_OptimisedAsAWhole):
    """A library that is never optimised or turned into machine code, only linked into others."""

    codegen: Any = SimpleNamespace(set_env=lambda *_: None)

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
