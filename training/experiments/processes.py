"""Running training in processes of their own, so that one that fails takes no other with it.

Run as a module, this is such a process.
"""

import logging
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from ...core.import_paths import allow_code, allowed_code
from ...core.interrupts import Interrupts
from ..runs.launch import resume

LOG_FILE = "log.txt"
WARNING = "Warning: "
SECONDS_BETWEEN_CHECKS = 0.1


def train_all(
    threads: Mapping[Path, int], cores: int, on_check: Callable[[list[Path], dict[Path, str]], None]
) -> dict[Path, str]:
    """Finish the run in each folder, and return what went wrong with each: "" if nothing did.

    Args:
        threads: How many each run uses. As many runs go at once as fit on `cores`.
        on_check: Called regularly with the runs in progress, and the result so far.
    """
    waiting, ended = list(threads), dict[Path, str]()
    running: dict[Path, subprocess.Popen[bytes]] = {}
    with Interrupts("Saving the runs in progress.") as interrupts:
        try:
            while (waiting or running) and not interrupts.requested:
                free = cores - sum(threads[folder] for folder in running)
                if waiting and (threads[waiting[0]] <= free or not running):
                    folder = waiting.pop(0)
                    running[folder] = _start(folder)
                    continue
                time.sleep(SECONDS_BETWEEN_CHECKS)
                for folder, process in list(running.items()):
                    if process.poll() is not None:
                        running.pop(folder).communicate()
                        ended[folder] = _failure(folder, process.returncode)
                on_check(list(running), ended)
        finally:
            for process in running.values():
                process.communicate()  # This closes its input, on which it saves and stops.
    if interrupts.requested:
        raise KeyboardInterrupt
    return ended


def warnings_in(folder: Path) -> list[str]:
    """Those that a run has logged. It has no log if it was lost with its node."""
    text = log.read_text("utf-8", "replace") if (log := folder / LOG_FILE).exists() else ""
    return re.findall(f"^{WARNING}(.*)", text, re.MULTILINE)


def _start(folder: Path) -> subprocess.Popen[bytes]:
    with (folder / LOG_FILE).open("ab") as log:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, folder, *allowed_code()],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            # Ctrl-C must reach it once, through us. The second of these is for Windows.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )


def _failure(folder: Path, status: int) -> str:
    if status <= 0:
        return f"it was killed by signal {-status}" if status else ""
    lines = (folder / LOG_FILE).read_text("utf-8", "replace").strip().splitlines()
    return lines[-1] if lines else f"it ended with status {status}"


def _stop_when_input_ends(pipe: int) -> None:
    """The input also ends if the experiment is killed, so no run outlives it."""
    os.read(pipe, 1)
    signal.raise_signal(signal.SIGTERM)


if __name__ == "__main__":
    logging.basicConfig(format=f"{WARNING}%(message)s")
    # On Windows, loading a library would wait for any read from the standard input to end.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_stop_when_input_ends, args=[pipe], daemon=True).start()
    for name in sys.argv[2:]:
        allow_code(name)
    try:
        resume(sys.argv[1])
    except KeyboardInterrupt:
        sys.exit("It was stopped.")
    except (FloatingPointError, MemoryError) as error:
        # Without the advice, since other settings would set this run apart from its variant.
        sys.exit(str(error.__cause__ or error).partition("\n")[0])
