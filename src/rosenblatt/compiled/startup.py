"""Set Numba up ahead of need."""


def start_numba() -> None:
    """Do the third of a second of work that Numba leaves for its first call.

    Call it on a thread while something else waits for a disk. The import is part of that work.
    """
    from numba.core.compiler_lock import global_compiler_lock
    from numba.core.registry import cpu_target

    with global_compiler_lock:
        cpu_target.target_context.refresh()
