"""Choosing a folder for results without overwriting anything."""

import itertools
import os
import re
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import filelock

LOCK_FILE = ".lock"


def first_unused(folder: Path, stem: str, suffix: str = "") -> Path:
    """The first of `stem-1`, `stem-2` and so on that is free."""
    paths = (folder / f"{stem}-{number}{suffix}" for number in itertools.count(1))
    return next(path for path in paths if not os.path.lexists(path))


@contextmanager
def new_folder(out: str | os.PathLike[str] | None, name: str) -> Iterator[Path]:
    """An empty folder that only this command writes in: `out`, or else the next under `runs`.

    If the command fails before it has written anything, the folders that it made are removed.
    """
    path = Path("runs", re.sub(r"\W", "_", name)) if out is None else Path(out)
    made = [each for each in path.parents if not each.exists()]
    if out is None:
        made.insert(0, path := _claim(path))
    elif not path.exists():
        made.insert(0, path)
    require_empty(path)
    with ExitStack() as lock:
        lock.enter_context(locked(path))
        require_empty(path)  # Another process may have come and gone in between.
        try:
            yield path
        except BaseException:
            if [each.name for each in path.iterdir()] in ([], [LOCK_FILE]):
                if os.name == "nt":  # It cannot delete a file that is open, ours or another's.
                    lock.close()
                with suppress(OSError):
                    (path / LOCK_FILE).unlink(missing_ok=True)
                    for folder in made:
                        folder.rmdir()
            raise


def _claim(stem: Path) -> Path:
    """Of two processes that choose the same folder, only one can make it."""
    stem.parent.mkdir(exist_ok=True)
    while True:
        with suppress(FileExistsError):
            (path := first_unused(stem.parent, stem.name)).mkdir(parents=True)
            return path


def require_empty(path: Path) -> None:
    if path.exists() and not path.is_dir():
        raise ValueError(f"{path} is a file: choose a new or empty folder")
    if path.exists() and any(each.name != LOCK_FILE for each in path.iterdir()):
        raise ValueError(f"{path} is not empty: choose another folder")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold the right to write in a folder. The system takes it back if the process dies."""
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(path / LOCK_FILE).acquire(blocking=False)
    except filelock.Timeout:
        raise ValueError(f"another process is writing in {path}") from None
    with lock:
        yield


def command_line(*words: object) -> str:
    """As they must be typed, for a hint that can be pasted."""
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)([*map(str, words)])
