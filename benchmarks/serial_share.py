"""Measure the share of a process's CPU time that more cores would not shorten. It needs Linux.

A timer interrupts whichever thread is using the CPU. Its handler is machine code, since Python's
own would wait for the GIL. A sample is serial if that thread holds the GIL, or if it is the main
thread and is not doing one of several parts of a `ThreadPool.map`.
"""

import ctypes
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from unittest import mock

import numba
import numpy as np

from fourfold.core.threads import ThreadPool

INTERVAL_SECONDS = 0.001
PARALLEL, LOCKED, ALONE, MAIN_IS_SHARING = range(4)


@contextmanager
def sampling() -> Iterator[np.ndarray]:
    """Yields counts of samples, by `PARALLEL`, `LOCKED` and `ALONE`."""
    cells, libc = np.zeros(4, np.int64), ctypes.CDLL(None)
    holds_gil = ctypes.CFUNCTYPE(ctypes.c_int)(("PyGILState_Check", libc))
    this_thread = ctypes.CFUNCTYPE(ctypes.c_int64)(("pthread_self", libc))
    cells_at = ctypes.CFUNCTYPE(ctypes.POINTER(ctypes.c_int64), ctypes.c_int64)(
        ("labs", libc)
    )  # An int as a pointer.
    address, main = cells.ctypes.data, threading.get_ident()

    @numba.cfunc("void(int32)")
    def count(_: int) -> None:
        counts = numba.carray(cells_at(address), 4)
        is_alone = this_thread() == main and not counts[MAIN_IS_SHARING]
        counts[LOCKED if holds_gil() else ALONE if is_alone else PARALLEL] += 1

    def map_noting_parts(
        pool: ThreadPool, function: Callable[..., Any], items: Sequence[Any]
    ) -> Any:
        def part(item: Any) -> Any:
            is_main = threading.get_ident() == main
            cells[MAIN_IS_SHARING] += is_main
            try:
                return function(item)
            finally:
                cells[MAIN_IS_SHARING] -= is_main

        return pool_map(pool, part if len(items) > 1 else function, items)

    pool_map = ThreadPool.map
    libc.signal(signal.SIGPROF, ctypes.c_void_p(count.address))
    signal.setitimer(signal.ITIMER_PROF, INTERVAL_SECONDS, INTERVAL_SECONDS)
    try:
        with mock.patch.object(ThreadPool, "map", map_noting_parts):
            yield cells[:MAIN_IS_SHARING]
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, signal.SIG_IGN)
