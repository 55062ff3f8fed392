"""Keep machine code on disk, under a key that holds all that it depends on."""

import hashlib
import logging
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

from numba import config
from numba.core.caching import FunctionCache, NullCache
from numba.core.registry import cpu_target

log = logging.getLogger("rosenblatt.compile")

# "from module import names", where the names may go on in brackets, or "import module".
_IMPORT = re.compile(r"^(?:from (\S+) import (\([^)]*\)|.*)|import (\S+))", re.MULTILINE)


class DiskCache(NullCache):
    """Numba's disk cache, with three gaps closed.

    Numba watches only the function's own file, so an edit to an inlined step would leave stale
    code. Processes that compile for different signatures or processors can claim the same file.
    And a cache that is damaged or cannot be written stops the program, which could do without it.
    """

    def __init__(self, function: FunctionType) -> None:
        self.function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError, RuntimeError):  # No folder can be written.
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
        # The platform, and the processor's name and features, as NUMBA_CPU_NAME and
        # NUMBA_CPU_FEATURES may have set them.
        processor = cpu_target.target_context.codegen().magic_tuple()
        key = fingerprint(self.function), signature, processor, bool(config.BOUNDSCHECK)
        # Numba takes the folder from the code's file, and the file's name from the function's.
        stand_in = FunctionType(_nothing.__code__, globals())
        stand_in.__qualname__ = f"{self.function.__name__}_{_digest(str(key))}"
        return FunctionCache(stand_in)


def _nothing() -> None:
    """Lend code without a closure to a stand-in, since Numba would pickle the closure."""


def fingerprint(value: Any) -> str:
    """Digest a function's name, its sources and what its factory gave it; or any other value."""
    function = getattr(value, "py_func", value)
    if not isinstance(function, FunctionType):
        return _digest(repr(value))
    given = [fingerprint(cell.cell_contents) for cell in function.__closure__ or ()]
    sources = [_source(module) for module in _with_imports(function.__module__)]
    return _digest(f"{function.__module__}.{function.__qualname__} {given} {sources}")


def _with_imports(module: str) -> list[str]:
    """A module, and every module of ours that it imports, at any depth."""
    found = [module]
    for name in found:  # The list grows as it is read.
        found += [other for other in _imports(name) if other not in found]
    return found


@cache
def _imports(module: str) -> list[str]:
    names = set(_imported_names(_text(module)))
    return sorted(name for name in names if name.startswith("rosenblatt.") and name in sys.modules)


def _imported_names(source: str) -> Iterator[str]:
    """All that might be modules. Imports within functions do not bear on compiled code."""
    for package, members, module in _IMPORT.findall(source):
        yield module or package
        yield from (f"{package}.{member}" for member in re.findall(r"\w+", members))


@cache
def _source(module: str) -> str:
    return _digest(_text(module))


def _text(module: str) -> str:
    return Path(str(sys.modules[module].__file__)).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
