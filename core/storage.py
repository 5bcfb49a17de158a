"""Files that are written whole or not at all, and that know when they are damaged."""

import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from .checks import check_format

Arrays = dict[str, np.ndarray]

_HEADER_KEY = "fourfold"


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
    partial = path.with_name(f".{path.name}.partial")
    try:
        with writing(path), partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        with writing(path):
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_arrays(
    path: Path, kind: str, version: int, header: dict[str, Any], arrays: Arrays
) -> None:
    """Write a safetensors file whose metadata holds `header` as JSON."""
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    header = header | {"format": kind, "version": version, "crc32": checksum(arrays)}
    write_atomically(path, safetensors.numpy.save(arrays, {_HEADER_KEY: json.dumps(header)}))


def read_arrays(path: Path, kind: str, newest_version: int) -> tuple[dict[str, Any], Arrays]:
    """The header and arrays of a file from `write_arrays`; `ValueError` for any other file."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {}).get(_HEADER_KEY, "{}"))
            if not isinstance(header, dict) or header.get("format") != kind:
                raise DamagedFileError(f"{path} is not a Fourfold {kind} file")
            check_format(path, kind, header["version"], newest_version)
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, json.JSONDecodeError, KeyError, TypeError) as error:
        raise DamagedFileError(f"{path} is damaged, or is not a {kind} file ({error})") from None
    if header.get("crc32") != checksum(arrays):
        raise DamagedFileError(f"{path} is damaged: its content does not match its checksum")
    return header, arrays


def checksum(arrays: Arrays) -> int:
    total = 0
    for name in sorted(arrays):
        total = zlib.crc32(arrays[name].ravel().view(np.uint8).data, total)
    return total
