"""The threads that share a large batch of games."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

Result = TypeVar("Result")

SMALLEST_SHARE = 2048  # For fewer games than this, waking a thread costs more than it saves.


class BatchThreads:
    """Threads that each take a run of games. A copy, or a forked process, starts its own."""

    def __init__(self, games: int, threads: int) -> None:
        self._arguments = games, threads
        shares = max(1, min(threads, games // SMALLEST_SHARE))
        self._runs = [(games * i // shares, games * (i + 1) // shares) for i in range(shares)]
        self._pool: ThreadPoolExecutor | None = None
        self._process = os.getpid()

    def __reduce__(self) -> Any:
        return BatchThreads, self._arguments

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
