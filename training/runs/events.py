"""A run's metrics as TensorBoard event files."""

import os
import time
from pathlib import Path
from typing import Any

from tensorboard.compat.proto import event_pb2
from tensorboard.summary.writer.record_writer import RecordWriter

from .folder import Metrics

_protocol: Any = event_pb2


class Events:
    """Any events from after `iteration` are hidden, as the run will do that part again.

    TensorBoard's own writer has a thread, in which a full disk could not be handled.
    """

    def __init__(self, folder: Path, iteration: int) -> None:
        folder.mkdir(exist_ok=True)
        # TensorBoard reads files in the order of their names, which begin with a whole second.
        if any(time.time() - path.stat().st_mtime < 1 for path in folder.glob("*")):
            time.sleep(1)
        name = f"events.out.tfevents.{int(time.time()):010d}.{os.getpid()}"
        self._records = RecordWriter((folder / name).open("ab", buffering=0))
        self._write(file_version="brain.Event:2")
        self._write(step=iteration + 1, session_log={"status": "START"})

    def add_metrics(self, metrics: Metrics) -> None:
        numbers = {name: value for name, value in metrics.items() if not isinstance(value, str)}
        scalars = [{"tag": name, "simple_value": value} for name, value in numbers.items()]
        self._write(step=metrics["iteration"], summary={"value": scalars})

    def close(self) -> None:
        self._records.close()

    def _write(self, **fields: Any) -> None:
        self._records.write(_protocol.Event(wall_time=time.time(), **fields).SerializeToString())
