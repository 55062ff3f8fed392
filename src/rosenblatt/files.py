"""Write a file whole or not at all."""

import errno
import os
import secrets
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` on success, and is removed on any failure.

    It has the same suffix and lies in the same folder. An earlier file keeps its permissions, and
    a symbolic link keeps pointing to it. A device, a pipe or standard output is never replaced:
    the finished bytes are sent to it.

    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with atomic_write(Path(folder, "note.txt")) as temporary:
    ...         _ = temporary.write_text("whole")
    ...     [(file.name, file.read_text()) for file in Path(folder).iterdir()]
    [('note.txt', 'whole')]
    """
    path = Path(path)
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    earlier = None
    with suppress(FileNotFoundError):
        earlier = path.stat()
    stream = stream_of(path) if earlier else None
    # Renaming would get past the protection of a read-only file.
    if earlier and stream is None and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))

    target = path.resolve()
    folder = target.parent if stream is None else Path(tempfile.gettempdir())
    # Only the end of the name, which holds the suffix: the whole may be as long as names can be.
    temporary = folder / f".{secrets.token_hex(6)}-{path.name[-50:]}"
    try:
        temporary.touch(0o600 if earlier else 0o666, exist_ok=False)
        yield temporary
        if stream is None:
            _replace(temporary, target, earlier)
        else:
            _send(temporary, stream)
    except Exception as error:
        _rename_in(error, str(temporary), str(path))
        raise
    finally:
        with suppress(OSError):
            temporary.unlink()


def stream_of(path: Path) -> Path | int | None:
    """Find the descriptor or device that a path stands for, unless it is an ordinary file."""
    status = path.stat()
    # When the shell redirects it, /dev/stdout looks like any link to a file.
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(status, os.fstat(descriptor)):
                return descriptor
    ordinary = stat.S_ISREG(status.st_mode) and path.parent != Path("/dev/fd")
    return None if ordinary else path


def _replace(temporary: Path, target: Path, earlier: os.stat_result | None) -> None:
    with temporary.open("rb+") as file:
        os.fsync(file.fileno())  # Or a power cut could leave the new name with no bytes.
    if earlier:
        with suppress(PermissionError):  # Some file systems have no permissions to set.
            temporary.chmod(stat.S_IMODE(earlier.st_mode))
    temporary.replace(target)


def _send(temporary: Path, stream: Path | int) -> None:
    sys.stdout.flush()
    with (
        temporary.open("rb") as source,
        open(stream, "ab", closefd=isinstance(stream, Path)) as sink,
    ):
        shutil.copyfileobj(source, sink)


def _rename_in(error: Exception, temporary: str, path: str) -> None:
    """Make an error speak of the user's path."""
    if isinstance(error, OSError) and (
        str(error.filename) == temporary or (error.filename is None and error.errno in _NO_ROOM)
    ):
        error.filename = path
        del error.filename2
    error.args = tuple(
        part.replace(temporary, path) if isinstance(part, str) else part for part in error.args
    )
