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
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, cores_in_quota(Path("/")))


@functools.cache
def cores_in_quota(root: Path) -> int:
    """A container or a job sees all of its host's cores, but may use only so much of their time."""
    quotas = [
        *cgroup_limits(root, "cpu.max"),
        *cgroup_limits(root, "cpu.cfs_quota_us", "cpu.cfs_period_us"),
    ]
    cores = (math.ceil(quota / period) for quota, period in quotas if quota > 0)
    return min(cores, default=sys.maxsize)


def stop_if_cancelled() -> None:
    """Call this regularly in long work: Ctrl-C only reaches the main thread."""
    if (is_cancelled := getattr(_worker, "is_cancelled", None)) and is_cancelled():
        raise CancelledError


@contextmanager
def cancelled_when(condition: Callable[[], bool]) -> Iterator[None]:
    """Make long work on this thread raise `CancelledError` once `condition` holds."""
    before, _worker.is_cancelled = getattr(_worker, "is_cancelled", None), condition
    try:
        yield
    finally:
        _worker.is_cancelled = before


class ThreadPool:
    """The calling thread, and `size - 1` others that help whenever they are free.

    They start when they are needed, also in a copy or in a forked process.
    """

    def __init__(self, size: int = 1) -> None:
        self.size = size
        self._executor: ThreadPoolExecutor | None = None
        self._process, self._cancelled = os.getpid(), threading.Event()

    def __reduce__(self) -> Any:
        return ThreadPool, (self.size,)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """`function` of each item, in order. The caller does all that no helper has started."""
        if min(self.size, len(items)) <= 1:
            return [function(item) for item in items]
        futures = {index: self.submit(function, items[index]) for index in range(1, len(items))}
        try:
            own = {0: function(items[0])}
            own |= {at: function(items[at]) for at in reversed(futures) if futures[at].cancel()}
            return [own[at] if at in own else futures[at].result() for at in range(len(items))]
        except BaseException:
            self.close()
            raise

    def submit(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        """Work for the next free helper. The size must be at least 2."""
        if self._executor is None or self._process != os.getpid():
            self._process, self._cancelled = os.getpid(), threading.Event()
            flag = _worker, "is_cancelled", self._cancelled.is_set
            self._executor = ThreadPoolExecutor(self.size - 1, initializer=setattr, initargs=flag)
        return self._executor.submit(function, *arguments)

    def close(self) -> None:
        """Cancel the work that is left, and end the helpers."""
        if self._executor and self._process == os.getpid():
            self._cancelled.set()
            self._executor.shutdown(cancel_futures=True)
        self._executor = None
