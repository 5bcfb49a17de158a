"""Paths as users type them."""

import os
from pathlib import Path


def typed_path(path: str | os.PathLike[str]) -> Path:
    """Return a path in which a leading `~` stands for the home folder."""
    # Path.expanduser() would raise for a file whose name merely starts with ~.
    return Path(os.path.expanduser(path))  # noqa: PTH111
