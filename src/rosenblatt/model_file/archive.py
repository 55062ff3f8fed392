"""The container: NumPy's npz, a zip of npy files, with a JSON header as its first member."""

import hashlib
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

import numpy as np
from numpy.lib import format as npy

FORMAT = "rosenblatt model"
VERSION = 3
HEADER = "header.json"

MAX_BYTES = 4 * 2**30
MAX_HEADER_BYTES = 128 * 2**20


class RefusalError(ValueError):
    """Why a file is refused, in words that follow its name."""


def write(file: BinaryIO, model: Any, arrays: list[np.ndarray]) -> None:
    """Write an encoded model and its arrays."""
    _within(MAX_BYTES, sum(array.nbytes for array in arrays), "it")
    header = {"format": FORMAT, "version": VERSION, "arrays": len(arrays), "model": model}
    text = json.dumps({**header, "sha256": _digest(model)}, allow_nan=False)
    with ZipFile(file, "w") as archive:
        archive.writestr(ZipInfo(HEADER), text)  # With no date, equal models give equal files.
        for index, array in enumerate(arrays):
            with archive.open(f"{index}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, array, version=(1, 0), allow_pickle=False)
        _check_size(archive)


def read(file: BinaryIO) -> tuple[Any, list[np.ndarray], int]:
    """Read an encoded model, its arrays and the file's version, or raise RefusalError."""
    # A zip's index is at its end, so a file that was cut short is known only by its first member.
    start = file.read(30 + len(HEADER))
    if not start:
        raise RefusalError("is empty, so it is damaged or not a rosenblatt model file")
    file.seek(0)
    foreign = "is not a rosenblatt model file"
    try:
        with refusing("is damaged or cut short"):
            archive = ZipFile(file)
            archive.getinfo(HEADER)
    except RefusalError:
        if start.endswith(HEADER.encode()):
            raise
        raise RefusalError(foreign) from None

    with archive, refusing("is damaged"):
        _check_size(archive)
        with archive.open(HEADER) as member:
            header = json.loads(member.read(archive.getinfo(HEADER).file_size))
        if not isinstance(header, dict) or header.get("format") != FORMAT:
            raise RefusalError(foreign)
        if header["version"] > VERSION:
            raise RefusalError(
                f"was saved by a newer rosenblatt (file version {header['version']}; this one "
                f"reads up to {VERSION}). Upgrade rosenblatt to open it"
            )
        if header["version"] not in range(1, VERSION + 1):
            raise ValueError(f"there is no file version {header['version']}")
        # An editor renews the zip's checksums, and a lost parameter would pass for an older file.
        if header["sha256"] != _digest(header["model"]):
            raise ValueError("its header was changed after it was saved")
        if name := archive.testzip():
            raise ValueError(f"{name!r} fails its checksum")
        arrays = [_read_array(archive, f"{i}.npy") for i in range(header["arrays"])]
        return header["model"], arrays, header["version"]


@contextmanager
def refusing(reason: str) -> Iterator[None]:
    """Turn a failure into a refusal, since bad bytes make parsers raise nearly anything."""
    try:
        yield
    except (RefusalError, MemoryError, ImportError):
        raise
    except Exception as error:
        cause = f"missing: {error.args[0]}" if isinstance(error, KeyError) else error
        raise RefusalError(f"{reason} ({cause})") from error


def _check_size(archive: ZipFile) -> None:
    members = archive.infolist()
    # Python unpacks the other methods in one piece, whatever size they claim.
    if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members):
        raise ValueError("it is packed by an unknown method")
    _within(MAX_BYTES, sum(member.file_size for member in members), "it")
    _within(MAX_HEADER_BYTES, archive.getinfo(HEADER).file_size, "its header")


def _within(limit: int, size: int, part: str) -> None:
    if size > limit:
        raise RefusalError(
            f"is too large: {part} takes {size:,} bytes unpacked, and the limit is {limit:,}"
        )


def _read_array(archive: ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        if npy.read_magic(member) != (1, 0):
            raise ValueError(f"{name} is in an unknown version of npy")
        # NumPy would set aside whatever memory the shape asks for.
        shape, _, dtype = npy.read_array_header_1_0(member)
        size = archive.getinfo(name).file_size - member.tell()
        if dtype.hasobject or not dtype.itemsize or math.prod(shape) * dtype.itemsize != size:
            raise ValueError(f"{name} claims {dtype} of shape {shape}, but has {size:,} bytes")
        member.seek(0)
        return npy.read_array(member, allow_pickle=False)


def _digest(model: Any) -> str:
    return hashlib.sha256(json.dumps(model, sort_keys=True).encode()).hexdigest()
