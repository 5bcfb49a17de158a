"""Choosing and locking a folder for results, without overwriting anything."""

import itertools
import os
import re
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import filelock

from .paths import typed_path
from .storage import PARTIAL_FILES

LOCK_FILE = ".lock"
SOFT_LOCK_FILE = ".lock.held"


def first_unused(folder: Path, stem: str, suffix: str = "") -> Path:
    """Return the first of `stem-1`, `stem-2` and so on that is free in `folder`."""
    paths = (folder / f"{stem}-{number}{suffix}" for number in itertools.count(1))
    return next(path for path in paths if not os.path.lexists(path))


@contextmanager
def new_folder(out: str | os.PathLike[str] | None, name: str) -> Iterator[Path]:
    """Yield an empty folder that only this command writes in: `out`, or a new one under `runs`.

    If the command fails before it has written anything, the folders that it made are removed.
    """
    path = Path("runs", re.sub(r"\W", "_", name)) if out is None else typed_path(out)
    created = [parent for parent in path.parents if not parent.exists()]
    if out is None:
        path = _claim(path)
    if out is None or not path.exists():
        created.insert(0, path)

    require_empty(path)
    with ExitStack() as lock:
        lock.enter_context(locked(path))
        require_empty(path)  # Another process may have come and gone in between.
        try:
            yield path
        except BaseException:
            if _is_empty(path):
                # Windows cannot delete an open file, and a soft lock is gone only once released.
                if os.name == "nt" or (path / SOFT_LOCK_FILE).exists():
                    lock.close()
                with suppress(OSError):
                    (path / LOCK_FILE).unlink(missing_ok=True)
                    for folder in created:
                        folder.rmdir()
            raise


def _claim(stem: Path) -> Path:
    """Make the first unused folder. Of two processes that choose the same, only one can make it."""
    stem.parent.mkdir(exist_ok=True)
    while True:
        path = first_unused(stem.parent, stem.name)
        with suppress(FileExistsError):
            path.mkdir(parents=True)
            return path


def require_empty(path: Path) -> None:
    """Refuse a path unless it is unused, or is a folder with nothing of value in it."""
    if path.exists() and not path.is_dir():
        raise ValueError(f"{path} is a file: choose a new or empty folder")
    if path.exists() and not _is_empty(path):
        raise ValueError(f"{path} is not empty: choose another folder")


def _is_empty(folder: Path) -> bool:
    """Return whether a folder holds at most its lock, and what a killed process half wrote."""
    return all(
        file.name in (LOCK_FILE, SOFT_LOCK_FILE) or file.match(PARTIAL_FILES)
        for file in folder.iterdir()
    )


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold the right to write in a folder. The system takes it back if the process dies."""
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(path / LOCK_FILE).acquire(blocking=False)
    except filelock.Timeout:
        raise ValueError(f"another process is writing in {path}") from None
    except OSError:  # Some clusters' file systems have no locks.
        lock = _soft_lock(path)
    with lock:
        yield


def _soft_lock(path: Path) -> filelock.AcquireReturnProxy:
    """Lock a folder by a file that exists only while the lock is held."""
    try:
        return filelock.SoftFileLock(path / SOFT_LOCK_FILE).acquire(blocking=False)
    except filelock.Timeout:
        raise ValueError(
            f"another process is writing in {path}. If that process is gone, delete "
            f"{path / SOFT_LOCK_FILE}"
        ) from None


def command_line(*words: object) -> str:
    """Join words as they must be typed in a shell, for a hint that can be pasted."""
    texts = [str(word) for word in words]
    return subprocess.list2cmdline(texts) if os.name == "nt" else shlex.join(texts)
