"""Choosing a folder for results without overwriting anything."""

import itertools
from pathlib import Path


def unused_folder(stem: str) -> Path:
    """The first free name under `runs` that starts with `stem`."""
    stem = stem.replace(":", "_").replace("+", "_")
    paths = (Path("runs", f"{stem}-{number}") for number in itertools.count(1))
    return next(path for path in paths if not path.exists())


def require_empty(path: Path, but: Path | None = None, hint: str = "") -> None:
    """Refuse a file, or a folder that holds anything `but` one file."""
    if path.exists() and not path.is_dir():
        raise ValueError(f"{path} is a file: choose a new or empty folder")
    if path.exists() and any(each != but for each in path.iterdir()):
        raise ValueError(f"{path} is not empty: choose another folder{hint}")
