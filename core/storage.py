"""Files that are written whole or not at all, and that know when they are damaged."""

import hashlib
import json
import os
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import safetensors
import safetensors.numpy

from .checks import check_format

# The names in a run's folder, by which such a folder is recognised.
MODEL_NAME = "model.safetensors"
CONFIG_NAME = "config.toml"
METRICS_NAME = "metrics.jsonl"
CHECKPOINTS_NAME = "checkpoints"
INPUTS_NAME = "inputs"

PARTIAL_FILES = ".*.partial"
"""The pattern of files that are still being written, or whose writer was killed."""
WAITS_FOR_READERS = (0.01, 0.03, 0.1, 0.3, 0.5, 1, 1)
"""The seconds between attempts, since Windows cannot replace a file that another has open."""

_HEADER_KEY = "fourfold"
_HEADER_CHECKSUM_KEY = "header_crc32"

Arrays = dict[str, np.ndarray]


class DamagedFileError(ValueError):
    """A file does not hold what it should."""


def prefixed(name: str, arrays: Arrays) -> Arrays:
    """Return the arrays with `name/` before each key."""
    return {f"{name}/{key}": array for key, array in arrays.items()}


def section(name: str, arrays: Arrays) -> Arrays:
    """Return the arrays whose keys begin with `name/`, without that prefix."""
    prefix = f"{name}/"
    return {
        key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)
    }


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Add `path` to any error of the system, which names no file when a disk is full."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that then replaces `path` in one step, so a crash leaves the old content."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with writing(path):
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            _replace_patiently(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def _replace_patiently(source: Path, target: Path) -> None:
    for seconds in WAITS_FOR_READERS:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(seconds)
    source.replace(target)


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replace `path` in one step, so that a crash or a full disk leaves its old content."""
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def require_new(path: Path) -> None:
    """Refuse a path that already exists."""
    if path.exists():
        raise ValueError(f"{path} already exists: choose another file, or delete it first")


def write_new(path: Path, content: bytes) -> None:
    """Write a file that must not exist yet."""
    require_new(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(exist_ok=False)  # Of two processes that want this name, only one can create it.
    try:
        write_atomically(path, content)
    except BaseException:
        path.unlink()
        raise


def write_arrays(
    path: Path, kind: str, version: int, header: dict[str, Any], arrays: Arrays
) -> None:
    """Write a safetensors file whose metadata holds `header` as JSON, and checksums."""
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    text = json.dumps(header | {"format": kind, "version": version, "crc32": checksum(arrays)})
    metadata = {_HEADER_KEY: text, _HEADER_CHECKSUM_KEY: _header_checksum(text, arrays)}
    write_atomically(path, safetensors.numpy.save(arrays, metadata))


def read_arrays(path: Path, kind: str, newest_version: int) -> tuple[dict[str, Any], Arrays]:
    """Return the header and the arrays of a file from `write_arrays`, and refuse any other."""
    mismatch = DamagedFileError(f"{path} is damaged: its content does not match its checksum")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            text = metadata.get(_HEADER_KEY, "{}")
            header = json.loads(text)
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
    """Return the CRC-32 of the arrays' bytes, in the order of their names."""
    total = 0
    for name in sorted(arrays):
        total = zlib.crc32(_bytes_of(arrays[name]), total)
    return total


def digest(text: str, arrays: Arrays | None = None) -> str:
    """Return a short hash of some content, by which results and records refer to it."""
    arrays = arrays or {}
    hashed = hashlib.sha256((text + _layout(arrays)).encode())
    for name in sorted(arrays):
        hashed.update(_bytes_of(arrays[name]))
    return hashed.hexdigest()[:16]


def _header_checksum(header: str, arrays: Arrays) -> str:
    return str(zlib.crc32((header + _layout(arrays)).encode()))


def _layout(arrays: Arrays) -> str:
    """Describe each array by its name, type and shape."""
    return json.dumps(
        sorted((name, array.dtype.name, array.shape) for name, array in arrays.items())
    )


def _bytes_of(array: np.ndarray) -> memoryview:
    return array.ravel().view(np.uint8).data
