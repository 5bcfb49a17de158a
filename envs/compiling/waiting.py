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

_compiler_timer = event.TimingListener()
event.register("numba:compiler_lock", _compiler_timer)


def working_clock() -> float:
    """Return `time.perf_counter()`, less the seconds spent compiling kernels or loading them."""
    seconds_compiling = _compiler_timer.duration if _compiler_timer.done else 0
    return time.perf_counter() - seconds_compiling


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
