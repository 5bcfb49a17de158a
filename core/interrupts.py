"""Holding back Ctrl-C, SIGTERM and SIGHUP until a run can be saved."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self


class Interrupts:
    """A context in which a first signal only sets `requested`, and a second raises at once.

    `notice` is printed when the first signal arrives.
    """

    def __init__(self, notice: str) -> None:
        self.requested = False
        self._notice = notice
        self._may_raise = False
        self._previous_handlers: dict[signal.Signals, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in _stop_signals():
                self._previous_handlers[number] = signal.signal(number, self._handle)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous_handlers.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    @contextmanager
    def may_cut_short(self) -> Iterator[None]:
        """Let a first signal end this block, which must be safe to abandon, and go on after it."""
        self._may_raise = True
        try:
            yield
        except KeyboardInterrupt:
            self.requested = True
        finally:
            self._may_raise = False

    def _handle(self, *_: object) -> None:
        if self._may_raise or self.requested:
            raise KeyboardInterrupt
        self.requested = True
        # The signal may have come in the middle of a print, or with the end of a pipe.
        with suppress(OSError):
            os.write(2, f"\n{self._notice}\n".encode())


def _stop_signals() -> list[signal.Signals]:
    signals = [signal.SIGINT, signal.SIGTERM]
    hang_up = getattr(signal, "SIGHUP", None)  # Windows has none.
    if hang_up is not None and signal.getsignal(hang_up) != signal.SIG_IGN:  # nohup ignores it.
        signals.append(hang_up)
    return signals
