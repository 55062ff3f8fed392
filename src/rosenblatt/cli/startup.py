"""Make a new process quick to start. On a small table, starting is nearly all that it does."""

import atexit
import gc
import os
import sys
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

# `import sklearn` spends most of its time on these, and a classifier needs none of them.
_POSTPONED = ("scipy.stats", "scipy.special", "pandas")


def tune_process() -> None:
    # Imports make a million objects and no garbage. Searching them took a fifth of a short run.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    # A table is read while modules are imported, and its threads need Python often but briefly.
    sys.setswitchinterval(0.0005)
    # Idle BLAS threads would spin for a tenth of a second each, on cores that have other work.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")


def import_scikit_learn() -> None:
    """Import it with stand-ins for the slow modules. Using a stand-in imports the real one."""
    stand_ins = []
    for name in _POSTPONED:
        if name not in sys.modules and (spec := find_spec(name)):
            stand_in = ModuleType(name)
            vars(stand_in).update(__spec__=spec, __getattr__=partial(_forward, stand_in))
            stand_ins.append(sys.modules.setdefault(name, stand_in))
    try:
        import_module("sklearn")
    finally:
        for stand_in in stand_ins:
            _withdraw(stand_in)


def import_arrow() -> None:
    """Arrow imports pandas once, to learn whether it exists. The command passes it no frames."""
    import pyarrow as pa

    sys.meta_path.insert(0, hidden := _WithoutPandas())
    try:
        pa.array([0.0]).to_numpy()
    finally:
        sys.meta_path.remove(hidden)


class _WithoutPandas:
    def find_spec(self, name: str, *_: Any, **__: Any) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def _forward(stand_in: ModuleType, attribute: str) -> Any:
    _withdraw(stand_in)
    return getattr(import_module(stand_in.__name__), attribute)


def _withdraw(stand_in: ModuleType) -> None:
    if sys.modules.get(stand_in.__name__) is stand_in:
        del sys.modules[stand_in.__name__]
