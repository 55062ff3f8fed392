"""How every rule is compiled: on first use, and from the disk cache afterwards."""

import hashlib
import logging
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

from numba import config, njit, typeof, types
from numba.core.caching import FunctionCache, NullCache
from numba.extending import overload

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, but NaN and infinity keep their meaning, unlike under fastmath=True.
FAST = frozenset({"contract", "reassoc", "nsz"})

log = logging.getLogger("rosenblatt.compile")


def compiled(function: Function) -> Function:
    """Compile a function that Python calls. The compiler may reorder its sums."""
    return _cached(function, fastmath=set(FAST))


def compiled_exactly(function: Function) -> Function:
    """Compile a function that Python calls. Each operation rounds as it is written."""
    return _cached(function, fastmath=False)


def inlined(function: Function) -> Function:
    """Paste a function into its compiled callers. It rounds as written, and cannot allocate.

    So it need not count references to its arrays, which costs more than a short row's arithmetic.
    """
    return njit(forceinline=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)(function)


def compiled_in_place(function: Function) -> Function:
    """`compiled_exactly`, but it cannot allocate, so taking a row of an array costs nothing."""
    return _cached(function, fastmath=False, _nrt=False)


def compiled_briefly(function: Function) -> Function:
    """`compiled_in_place`, for work on one row: it holds the GIL."""
    return _cached(function, fastmath=False, nogil=False, _nrt=False)


def by_layout(choose: Callable[..., Any], allocates: bool = False) -> Callable[..., Any]:
    """Define a compiled function by one that takes its arguments' types and returns its body.

    Unless it `allocates`, it counts no references: each count is an atomic step, at every row.
    """

    @wraps(choose)
    def function(*args: Any) -> Any:
        raise TypeError(f"{choose.__name__} runs only in compiled code")

    options = {"forceinline": True, "error_model": "numpy", "fastmath": False, "_nrt": allocates}
    overload(function, jit_options=options, strict=False)(choose)
    return function


def is_dense(X: Any) -> bool:
    return isinstance(X, types.Array)


def machine_code(function: Any, *args: Any) -> Callable[..., Any]:
    """The machine code for arguments like these. It spares each call a look at their types.

    So the caller must see to it that arrays keep their type, dimensions and layout.
    """
    return function.compile(tuple(map(typeof, args)))


def _cached(function: Any, **options: Any) -> Any:
    # Numba names machine code after the function, so each product of a factory needs its own name.
    function.__qualname__ += f"_{_digest(_identity(function))}"
    dispatcher = njit(error_model="numpy", **{"nogil": True} | options)(function)
    dispatcher._cache = _DiskCache(function)
    return dispatcher


class _DiskCache(NullCache):
    """Numba's disk cache, with three gaps closed.

    Numba watches only the function's own file, so an edit to an inlined step would leave stale
    code. Two processes that compile different signatures can claim the same file. And a cache
    that is damaged or cannot be written stops the program, which could do without it.
    """

    def __init__(self, function: FunctionType) -> None:
        self.function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError, RuntimeError):
            file = self._file(signature)
            try:
                if found := file.load_overload(signature, context):
                    return found
            except Exception:  # Unpickling a damaged file can raise anything.
                file.flush()
        log.info("Compiling %s for this machine.", self.function.__name__)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):  # The disk is full, no folder can be written, or it is damaged.
            self._file(signature).save_overload(signature, result)

    def _file(self, signature: Any) -> FunctionCache:
        # Numba takes the folder from the code's file, and the file's name from the function's.
        stand_in = FunctionType(_nothing.__code__, globals())
        name = f"{self.function.__module__} {self.function.__qualname__}"
        key = _digest(f"{name} {signature} {bool(config.BOUNDSCHECK)}")
        stand_in.__qualname__ = f"{self.function.__name__}_{key}"
        return FunctionCache(stand_in)


def _nothing() -> None:
    """Lend code without a closure to a stand-in, since Numba would pickle the closure."""


def _identity(value: Any) -> str:
    """Describe a function by its name and by what its factory gave it."""
    function = getattr(value, "py_func", value)
    if not isinstance(function, FunctionType):
        return repr(value)
    given = [_identity(cell.cell_contents) for cell in function.__closure__ or ()]
    return f"{function.__module__}.{function.__qualname__}{given}{_sources(function.__module__)}"


@cache
def _sources(module: str) -> str:
    """Digest a module's source with that of every rule that it imports, at any depth."""
    source = Path(str(sys.modules[module].__file__)).read_text(encoding="utf-8")
    imported = re.findall(
        r"^from (rosenblatt\.(?:rules|compiled)\.[\w.]+) import", source, re.MULTILINE
    )
    return _digest(source + "".join(map(_sources, imported)))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
