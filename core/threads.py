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
from typing import Any, TypeVar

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


@contextmanager
def thread_pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """Work that is left at the end is cancelled. No thread outlives this, so forking stays safe."""
    cancelled = threading.Event()
    pool = ThreadPoolExecutor(
        threads, initializer=setattr, initargs=(_worker, "is_cancelled", cancelled.is_set)
    )
    try:
        yield pool
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)


class Crew:
    """The calling thread, and a pool of others that help whenever they are free."""

    def __init__(self, pool: ThreadPoolExecutor | None = None, size: int = 1) -> None:
        self._pool, self.size = pool, size

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """`function` of each item, in order. The caller does all that no helper has started."""
        offered = [self.offer(function, item) for item in items[1:]]
        done = {0: function(items[0])}
        for index, future in reversed(list(enumerate(offered, 1))):
            if future.cancel():
                done[index] = function(items[index])
        return [done[i] if i in done else offered[i - 1].result() for i in range(len(items))]

    def offer(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        """Work for the next free helper. There may never be one, so the caller must cancel it."""
        return self._pool.submit(function, *arguments) if self._pool else Future()


@contextmanager
def crew_of(threads: int) -> Iterator[Crew]:
    if threads == 1:
        yield Crew()
        return
    with thread_pool(threads - 1) as pool:
        yield Crew(pool, threads)


def map_in_threads(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> list[Result]:
    """`function` of each item, in order."""
    if min(threads, len(items)) <= 1:
        return [function(item) for item in items]
    with thread_pool(threads) as pool:
        return list(pool.map(function, items))
