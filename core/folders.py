"""Choosing a folder for results without overwriting anything."""

import itertools
import os
import re
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

LOCK_FILE = ".lock"


def first_unused(folder: Path, stem: str, suffix: str = "") -> Path:
    """The first of `stem-1`, `stem-2` and so on that is free."""
    paths = (folder / f"{stem}-{number}{suffix}" for number in itertools.count(1))
    return next(path for path in paths if not path.exists())


def unused_folder(name: str) -> Path:
    return first_unused(Path("runs"), re.sub(r"\W", "_", name))


def require_empty(path: Path, hint: str = "") -> None:
    if path.exists() and not path.is_dir():
        raise ValueError(f"{path} is a file: choose a new or empty folder")
    if path.exists() and any(each.name != LOCK_FILE for each in path.iterdir()):
        raise ValueError(f"{path} is not empty: choose another folder{hint}")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold the right to write in a folder. The system takes it back if the process dies."""
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(path / LOCK_FILE).acquire(blocking=False)
    except filelock.Timeout:
        raise ValueError(f"another process is training in {path}") from None
    with lock:
        yield


def shell_word(text: object) -> str:
    """As it must be typed, for a hint that can be pasted."""
    return subprocess.list2cmdline([str(text)]) if os.name == "nt" else shlex.quote(str(text))
