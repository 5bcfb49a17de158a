"""Spreading work over threads, in a way that Ctrl-C can stop."""

import functools
import math
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar

from .cgroups import cgroup_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()


def available_cores() -> int:
    """Return how many cores this process may use, within any container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, cores_in_quota(Path("/")))


@functools.cache
def cores_in_quota(root: Path) -> int:
    """Return how many cores' time a container or a job may use, though it sees all its host's."""
    quotas = [
        *cgroup_limits(root, "cpu.max"),
        *cgroup_limits(root, "cpu.cfs_quota_us", "cpu.cfs_period_us"),
    ]
    cores = (math.ceil(quota / period) for quota, period in quotas if quota > 0)
    return min(cores, default=sys.maxsize)


def stop_if_cancelled() -> None:
    """Raise `CancelledError` if this thread's work is no longer wanted.

    Long work calls this regularly, since Ctrl-C reaches only the main thread.
    """
    is_cancelled = getattr(_worker, "is_cancelled", None)
    if is_cancelled and is_cancelled():
        raise CancelledError


@contextmanager
def cancelled_when(condition: Callable[[], bool]) -> Iterator[None]:
    """Make long work on this thread raise `CancelledError` once `condition` holds."""
    before = getattr(_worker, "is_cancelled", None)
    _worker.is_cancelled = condition
    try:
        yield
    finally:
        _worker.is_cancelled = before


def _start_helper(cancelled: threading.Event) -> None:
    _worker.is_cancelled = cancelled.is_set


class ThreadPool:
    """A pool of the calling thread, and `size - 1` others that help whenever they are free.

    They start when they are needed, also in a copy or in a forked process.
    """

    def __init__(self, size: int = 1) -> None:
        self.size = size
        self._executor: ThreadPoolExecutor | None = None
        self._process = os.getpid()
        self._cancelled = threading.Event()

    def __reduce__(self) -> Any:
        return ThreadPool, (self.size,)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Return `function` of each item, in order. The caller does what no helper has started."""
        if min(self.size, len(items)) <= 1:
            return [function(item) for item in items]
        futures = {index: self.submit(function, items[index]) for index in range(1, len(items))}
        try:
            done_here = {0: function(items[0])}
            for index in reversed(futures):  # The helpers start from the other end.
                if futures[index].cancel():
                    done_here[index] = function(items[index])
            return [
                done_here[index] if index in done_here else futures[index].result()
                for index in range(len(items))
            ]
        except BaseException:
            self.close()
            raise

    def submit(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        """Give work to the next free helper. The size must be at least 2."""
        if self._executor is None or self._process != os.getpid():
            self._process = os.getpid()
            self._cancelled = threading.Event()
            self._executor = ThreadPoolExecutor(
                self.size - 1, initializer=_start_helper, initargs=(self._cancelled,)
            )
        return self._executor.submit(function, *arguments)

    def close(self) -> None:
        """Cancel the work that is left, and end the helpers."""
        if self._executor and self._process == os.getpid():
            self._cancelled.set()
            self._executor.shutdown(cancel_futures=True)
        self._executor = None
