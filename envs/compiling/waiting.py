"""The wait for the compiler: explaining it, keeping it off the clock, and ending it on Ctrl-C."""

import gc
import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event

_log = logging.getLogger("fourfold")
_has_announced = threading.Event()


class WorkingClock(event.Listener):
    """A clock, in seconds, that stands still while kernels are being compiled or loaded."""

    def __init__(self, read: Callable[[], float]) -> None:
        self._read = read
        self._seconds_compiling = 0.0
        self._compiling_since = 0.0
        self._depth = 0  # Compilations nest, and several threads may wait for the compiler.
        event.register("numba:compiler_lock", self)

    def __call__(self) -> float:
        """Return the time, from an arbitrary start."""
        return self._read() - self._seconds_compiling

    def on_start(self, event: Any) -> None:
        """Stop the clock, as a thread asks for the compiler."""
        if self._depth == 0:
            self._compiling_since = self._read()
        self._depth += 1

    def on_end(self, event: Any) -> None:
        """Start the clock again, once no thread has the compiler."""
        self._depth -= 1
        if self._depth == 0:
            self._seconds_compiling += self._read() - self._compiling_since


wall_clock = WorkingClock(time.perf_counter)
cpu_clock = WorkingClock(time.process_time)
"""The CPU time of all of this process's threads."""


@contextmanager
def compiling(is_cached: bool) -> Iterator[None]:
    """Surround a compilation: announce it, and let Ctrl-C through only between compiler passes."""
    with _deferred_interrupts() as deliver_interrupts, _paused_garbage_collection():

        def before_each_pass() -> None:
            _announce(is_cached)  # No pass runs for code that is loaded from the cache.
            deliver_interrupts()

        with event.install_listener("numba:run_pass", _Listener(before_each_pass)):
            yield


@contextmanager
def _deferred_interrupts() -> Iterator[Callable[[], None]]:
    """Hold Ctrl-C back until the yielded function is called. Within LLVM, it is lost or crashes."""
    handler = signal.getsignal(signal.SIGINT)
    if not (callable(handler) and _is_main_thread()):
        yield lambda: None
        return

    pending: list[tuple[Any, ...]] = []

    def deliver() -> None:
        while pending and _is_main_thread():  # Another thread's compiler calls this too.
            handler(*pending.pop())

    signal.signal(signal.SIGINT, lambda *arguments: pending.append(arguments))
    try:
        yield deliver
    finally:
        signal.signal(signal.SIGINT, handler)
        deliver()


@contextmanager
def _paused_garbage_collection() -> Iterator[None]:
    """Pause the collector, which the compiler's many objects would keep sending through torch."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _announce(is_cached: bool) -> None:
    """Tell the user what the wait is for, once in a process."""
    if _has_announced.is_set():
        return
    _has_announced.set()
    if is_cached:
        advice = "Later starts use the cache."
    else:
        advice = "To cache them, set FOURFOLD_CACHE_DIR to a writable folder, and import your game."
    _log.warning("Compiling Fourfold's kernels. %s", advice)


class _Listener(event.Listener):
    """A listener that calls a function at the start of each of Numba's events."""

    def __init__(self, on_start: Callable[[], None]) -> None:
        self._on_start = on_start

    def on_start(self, event: Any) -> None:
        self._on_start()

    def on_end(self, event: Any) -> None:
        pass
