"""Linux's control groups, by which containers, Slurm and systemd limit a process."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def cgroup_limits(root: Path, *files: str) -> Iterator[list[int]]:
    """The numbers in `files`, for this process's group and each one above it that sets them.

    psutil and joblib see at most the outermost group.
    """
    controller, listing = files[0].partition(".")[0], root / "proc/self/cgroup"
    for line in listing.read_text().splitlines() if listing.exists() else []:
        _, controllers, path = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        mount, own = root / "sys/fs/cgroup" / (controllers and controller), Path(path.lstrip("/"))
        for group in (own, *own.parents):
            with suppress(OSError, ValueError):  # It has no such file, or its limit is "max".
                words = [word for it in files for word in (mount / group / it).read_text().split()]
                yield [*map(int, words)]
