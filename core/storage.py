"""Files that are written whole or not at all, and that know when they are damaged."""

import hashlib
import json
import os
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from .checks import check_format

MODEL_NAME = "model.safetensors"  # In a run's folder.

Arrays = dict[str, np.ndarray]

WAITS_FOR_READERS = (0.01, 0.03, 0.1, 0.3, 0.5, 1, 1)
"""In seconds. Windows cannot replace a file while another program has it open."""

_HEADER_KEY, _HEADER_CHECKSUM_KEY = "fourfold", "header_crc32"


class DamagedFileError(ValueError):
    """A file does not hold what it should."""


def prefixed(name: str, arrays: Arrays) -> Arrays:
    return {f"{name}/{key}": array for key, array in arrays.items()}


def section(name: str, arrays: Arrays) -> Arrays:
    """The inverse of `prefixed`, leaving out arrays under other names."""
    prefix = f"{name}/"
    return {
        key.removeprefix(prefix): each for key, each in arrays.items() if key.startswith(prefix)
    }


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """The system's errors name no file when a disk is full."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replace `path` in one step, so that a crash or a full disk leaves its old content."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with writing(path), partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        with writing(path):
            for seconds in WAITS_FOR_READERS:
                with suppress(PermissionError):
                    partial.replace(path)
                    return
                time.sleep(seconds)
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def require_new(path: Path) -> None:
    if path.exists():
        raise ValueError(f"{path} already exists: choose another file, or delete it first")


def write_new(path: Path, content: bytes) -> None:
    """Write a file that must not exist yet. To create it is to claim its name."""
    require_new(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(exist_ok=False)
    try:
        write_atomically(path, content)
    except BaseException:
        path.unlink()
        raise


def write_arrays(
    path: Path, kind: str, version: int, header: dict[str, Any], arrays: Arrays
) -> None:
    """Write a safetensors file whose metadata holds `header` as JSON."""
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    text = json.dumps(header | {"format": kind, "version": version, "crc32": checksum(arrays)})
    metadata = {_HEADER_KEY: text, _HEADER_CHECKSUM_KEY: _header_checksum(text, arrays)}
    write_atomically(path, safetensors.numpy.save(arrays, metadata))


def read_arrays(path: Path, kind: str, newest_version: int) -> tuple[dict[str, Any], Arrays]:
    """The header and arrays of a file from `write_arrays`; `ValueError` for any other file."""
    mismatch = DamagedFileError(f"{path} is damaged: its content does not match its checksum")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            header = json.loads(text := metadata.get(_HEADER_KEY, "{}"))
            if not isinstance(header, dict) or header.get("format") != kind:
                raise DamagedFileError(f"{path} is not a Fourfold {kind} file")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        # Files from before 0.2 have no checksum of their header.
        if metadata.get(_HEADER_CHECKSUM_KEY) not in (None, _header_checksum(text, arrays)):
            raise mismatch
        check_format(path, kind, header["version"], newest_version)
    except (safetensors.SafetensorError, json.JSONDecodeError, KeyError, TypeError) as error:
        raise DamagedFileError(f"{path} is damaged, or is not a {kind} file ({error})") from None
    if header.get("crc32") != checksum(arrays):
        raise mismatch
    return header, arrays


def checksum(arrays: Arrays) -> int:
    total = 0
    for name in sorted(arrays):
        total = zlib.crc32(_bytes_of(arrays[name]), total)
    return total


def digest(text: str, arrays: Arrays | None = None) -> str:
    """A short name for some content, by which results and records refer to it."""
    arrays = arrays or {}
    whole = hashlib.sha256((text + _layout(arrays)).encode())
    for name in sorted(arrays):
        whole.update(_bytes_of(arrays[name]))
    return whole.hexdigest()[:16]


def _header_checksum(header: str, arrays: Arrays) -> str:
    return str(zlib.crc32((header + _layout(arrays)).encode()))


def _layout(arrays: Arrays) -> str:
    return json.dumps(sorted((name, it.dtype.name, it.shape) for name, it in arrays.items()))


def _bytes_of(array: np.ndarray) -> memoryview:
    return array.ravel().view(np.uint8).data
