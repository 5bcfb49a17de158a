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
_timer = event.TimingListener()
_told = threading.Event()


def working_clock() -> float:
    """`time.perf_counter`, less the seconds spent compiling kernels or loading them."""
    return time.perf_counter() - (_timer.duration if _timer.done else 0)


@contextmanager
def compiling(is_cached: bool) -> Iterator[None]:
    """Ctrl-C waits for the compiler's next pass: within LLVM, it would be lost or crash."""
    handler: Any = signal.getsignal(signal.SIGINT)
    holds = callable(handler) and threading.current_thread() is threading.main_thread()
    held: list[tuple[Any, ...]] = []

    def between_passes() -> None:
        _tell(is_cached)
        if threading.current_thread() is threading.main_thread():
            release()

    def release() -> None:
        while held:
            handler(*held.pop())

    # The compiler makes so many objects that the collector would keep walking through all of torch.
    collects = gc.isenabled()
    gc.disable()
    if holds:
        signal.signal(signal.SIGINT, lambda *arguments: held.append(arguments))
    try:
        with event.install_listener("numba:run_pass", _Listener(between_passes)):
            yield
    finally:
        if collects:
            gc.enable()
        if holds:
            signal.signal(signal.SIGINT, handler)
            release()


def _tell(is_cached: bool) -> None:
    if not _told.is_set():
        _told.set()
        advice = "To cache them, set FOURFOLD_CACHE_DIR to a writable folder, and import your game."
        cached = "Later starts use the cache."
        _log.warning("Compiling Fourfold's kernels. %s", cached if is_cached else advice)


class _Listener(event.Listener):
    def __init__(self, on_start: Callable[[], None]) -> None:
        self._on_start = on_start

    def on_start(self, event: Any) -> None:
        self._on_start()

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compiler_lock", _timer)
