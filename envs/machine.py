"""The machine's memory and threads, as batches of games use them."""

import os
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

Result = TypeVar("Result")

SMALLEST_SHARE = 2048  # For fewer games than this, waking a thread costs more than it saves.


def require_memory(what: str, needed: int) -> None:
    """Refuse to take over half of the memory, since the system may promise more than it has."""
    limits = []
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(ValueError, OSError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    if limits and needed > min(limits) // 2:
        raise ValueError(
            f"{what} would take {needed / 1e9:,.1f} GB of memory, and the limit is half of this "
            f"machine's {min(limits) / 1e9:,.1f} GB"
        )


class Recycler:
    """Makes `int8` matrices, in the memory of earlier ones that nothing refers to any more.

    The system takes a large array's memory back when it is freed, and getting new pages costs more
    than filling them.
    """

    def __init__(self, rows: int, columns: int) -> None:
        self._shape = rows, columns
        self._recent: list[tuple[memoryview, weakref.ref[np.ndarray]]] = []

    def __reduce__(self) -> Any:
        return Recycler, self._shape

    def take(self) -> np.ndarray:
        memory = next((memory for memory, array in self._recent if array() is None), None)
        memory = memory or np.empty(self._shape[0] * self._shape[1], np.int8).data
        # Every view of this array keeps it alive, since it is the last array before the memory.
        array = np.frombuffer(memory, np.int8)
        others = [each for each in self._recent if each[0] is not memory]
        self._recent = [*others[-1:], (memory, weakref.ref(array))]
        return array.reshape(self._shape)


class Workers:
    """Threads that each take a run of games. A copy, or a forked process, starts its own."""

    def __init__(self, games: int, threads: int) -> None:
        self._arguments = games, threads
        shares = max(1, min(threads, games // SMALLEST_SHARE))
        self._runs = [(games * i // shares, games * (i + 1) // shares) for i in range(shares)]
        self._pool: ThreadPoolExecutor | None = None
        self._process = os.getpid()

    def __reduce__(self) -> Any:
        return Workers, self._arguments

    def map(self, function: Callable[..., Result], *arguments: Any) -> list[Result]:
        """`function(*arguments, first, end)` for each run. The calling thread takes the first."""
        own, *others = self._runs
        if not others:
            return [function(*arguments, *own)]
        if self._pool is None or self._process != os.getpid():
            self._pool, self._process = ThreadPoolExecutor(len(others)), os.getpid()
        futures = [self._pool.submit(function, *arguments, *run) for run in others]
        try:
            return [function(*arguments, *own), *(future.result() for future in futures)]
        except BaseException:
            wait(futures)
            raise

    def close(self) -> None:
        if self._pool is not None and self._process == os.getpid():
            self._pool.shutdown()
        self._pool = None
