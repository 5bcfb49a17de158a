"""Holding back Ctrl-C, SIGTERM and SIGHUP until a run can be saved."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self


class Interrupts:
    """Within this context, a first signal only sets `requested`. A second raises at once."""

    def __init__(self, notice: str) -> None:
        self._notice = notice
        self.requested = False
        self._allowed = False
        self._previous: dict[signal.Signals, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            hang_up = getattr(signal, "SIGHUP", signal.SIGTERM)  # Windows has none.
            heeded = [hang_up] * (signal.getsignal(hang_up) != signal.SIG_IGN)  # As under nohup.
            for number in {signal.SIGINT, signal.SIGTERM, *heeded}:
                self._previous[number] = signal.signal(number, self._handle)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    @contextmanager
    def may_cut_short(self) -> Iterator[None]:
        """Let a first signal end this block, which must be safe to abandon, and go on after it."""
        self._allowed = True
        try:
            yield
        except KeyboardInterrupt:
            self.requested = True
        finally:
            self._allowed = False

    def _handle(self, *_: object) -> None:
        if self._allowed or self.requested:
            raise KeyboardInterrupt
        self.requested = True
        # The signal may have come in the middle of a print, or with the end of a pipe.
        with suppress(OSError):
            os.write(2, f"\n{self._notice}\n".encode())
