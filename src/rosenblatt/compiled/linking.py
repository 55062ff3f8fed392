"""Compile a function only as a part of its callers.

Numba optimises each function and turns it into machine code, and then does so again within each
caller, at every depth. For a function that compiled code calls, only the outermost turn is of use.
"""

from functools import cached_property
from typing import Any

from llvmlite.binding import Linkage
from numba import njit
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher


class _Unemitted(JITCodeLibrary):
    """Code that callers copy. It has no machine code of its own."""

    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()
        _set_linkage(self._shared_module, Linkage.linkonce_odr)  # A caller keeps what it uses.
        _set_linkage(self._final_module, Linkage.available_externally)  # LLVM emits none of it.


def _set_linkage(module: Any, linkage: Linkage) -> None:
    for function in module.functions:
        if not function.is_declaration and function.linkage != Linkage.internal:
            function.linkage = linkage


class _PartCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Unemitted(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


_NO_WRAPPERS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
AS_A_PART = {"pipeline_class": _PartCompiler, **_NO_WRAPPERS}
"""Options for an `overload`."""


class Part(CPUDispatcher):
    """Like `njit(**options)(function)`. A call from Python compiles a copy that can run alone."""

    def __init__(self, function: Any, **options: Any) -> None:
        as_a_part = {"nopython": True, **options, **_NO_WRAPPERS}
        super().__init__(function, targetoptions=as_a_part, pipeline_class=_PartCompiler)
        self._options = options

    @cached_property
    def _alone(self) -> Any:
        return njit(**self._options)(self.py_func)

    def __call__(self, *args: Any) -> Any:
        return self._alone(*args)
