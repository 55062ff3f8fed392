"""How code is compiled: on first use, and from the disk cache afterwards.

Numba optimises each function and turns it into machine code, and then does so again within each
caller, at every depth. So a function that compiled code calls is compiled only as a `_Part` of it.
"""

from collections.abc import Callable, Hashable
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite.binding import Linkage
from numba import njit, typeof, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher
from numba.extending import overload

from rosenblatt.compiled.cache import DiskCache, fingerprint

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, but NaN and infinity keep their meaning, unlike under fastmath=True.
_REORDER_SUMS = frozenset({"contract", "reassoc", "nsz"})
_machine_codes: dict[Hashable, Callable[..., Any]] = {}


def compiled(function: Function) -> Function:
    """Compile a function that Python calls. The compiler may reorder its sums."""
    return _cached(function, fastmath=set(_REORDER_SUMS))


def compiled_exactly(function: Function) -> Function:
    """Compile a function that Python calls. Each operation rounds as it is written."""
    return _cached(function, fastmath=False)


def compiled_in_place(function: Function) -> Function:
    """`compiled_exactly`, but it cannot allocate, so taking a row of an array costs nothing."""
    return _cached(function, fastmath=False, _nrt=False)


def compiled_briefly(function: Function) -> Function:
    """`compiled_in_place`, for work on one row: it holds the GIL."""
    return _cached(function, fastmath=False, nogil=False, _nrt=False)


def inlined(function: Function) -> Function:
    """Paste a function into its compiled callers. It rounds as written, and cannot allocate.

    So it need not count references to its arrays, which costs more than a short row's arithmetic.
    """
    return cast(Function, _Part(function, forceinline=True, error_model="numpy", _nrt=False))


def subroutine(function: Function) -> Function:
    """`compiled`, for a function that only compiled code calls."""
    return cast(Function, _Part(function, error_model="numpy", fastmath=set(_REORDER_SUMS)))


def subroutine_in_place(function: Function) -> Function:
    """A `subroutine` that rounds as written and cannot allocate, so a call costs little."""
    return cast(Function, _Part(function, error_model="numpy", _nrt=False))


def by_layout(choose: Callable[..., Any], allocates: bool = False) -> Callable[..., Any]:
    """Define an `inlined` function that has a body for each way that its arrays can lie.

    `choose` runs while a caller is compiled. It takes the arguments' types, and returns the body.
    """

    @wraps(choose)
    def function(*args: Any) -> Any:
        raise TypeError(f"{choose.__name__} runs only in compiled code")

    options = {"forceinline": True, "error_model": "numpy", "fastmath": False, "_nrt": allocates}
    overload(function, jit_options=options | AS_A_PART, strict=False)(choose)
    return function


def is_dense(X: Any) -> bool:
    """Whether a type that `by_layout` hands over is that of an array."""
    return isinstance(X, types.Array)


def machine_code(function: Any, *args: Any) -> Callable[..., Any]:
    """The function as compiled for arguments like these. It spares each call a look at their types.

    So the caller must see to it that arrays keep their type, dimensions and layout.
    """
    key = function, _kind(args)  # Numba takes as long to find the types as to learn 100 rows.
    if key not in _machine_codes:
        _machine_codes[key] = function.compile(tuple(map(typeof, args)))
    return _machine_codes[key]


def _kind(value: Any) -> Any:
    """All that Numba's type of an array, a tuple, bytes or a small number depends on."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num
    return (type(value), *map(_kind, value)) if isinstance(value, tuple) else type(value)


def _cached(function: Any, nogil: bool = True, **options: Any) -> Any:
    # Numba names machine code after the function, so each product of a factory needs its own name.
    # This also reads the sources as they were imported, though they may be edited before a call.
    function.__qualname__ += f"_{fingerprint(function)}"
    dispatcher = njit(error_model="numpy", nogil=nogil, no_cfunc_wrapper=True, **options)(function)
    dispatcher._cache = DiskCache(function)
    return dispatcher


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


class _Part(CPUDispatcher):
    """Like `njit(**options)(function)`. A call from Python compiles a copy that can run alone."""

    def __init__(self, function: Any, **options: Any) -> None:
        as_a_part = {"nopython": True, **options, **_NO_WRAPPERS}
        super().__init__(function, targetoptions=as_a_part, pipeline_class=_PartCompiler)
        self._options = options

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Numba would compile a subroutine again for each constant that it is called with."""
        if not self._options.get("forceinline"):
            args = tuple(map(types.unliteral, args))
        return super().get_call_template(args, kws)

    @cached_property
    def _alone(self) -> Any:
        return njit(**self._options)(self.py_func)

    def __call__(self, *args: Any) -> Any:
        return self._alone(*args)
