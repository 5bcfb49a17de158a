"""Linux's control groups, by which containers, Slurm and systemd limit a process."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def cgroup_limits(root: Path, *files: str) -> Iterator[list[int]]:
    """Yield the numbers in `files`, for this process's group and each above it that sets them.

    psutil and joblib see at most the outermost group.
    """
    listing = root / "proc/self/cgroup"
    if not listing.exists():
        return
    wanted_controller = files[0].partition(".")[0]
    for line in listing.read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        mount = root / "sys/fs/cgroup"
        if controllers:  # Version 1 of control groups has a tree for each controller.
            if wanted_controller not in controllers.split(","):
                continue
            mount /= wanted_controller

        innermost = Path(path.lstrip("/"))
        for group in (innermost, *innermost.parents):
            with suppress(OSError, ValueError):  # It has no such file, or its limit is "max".
                text = " ".join((mount / group / file).read_text() for file in files)
                yield [int(word) for word in text.split()]
