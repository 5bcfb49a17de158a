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
    """A new event file, which hides any earlier events from after `iteration`.

    TensorBoard's own writer is not used, since a full disk could not be handled in its thread.
    """

    def __init__(self, folder: Path, iteration: int) -> None:
        folder.mkdir(exist_ok=True)
        # TensorBoard reads files in the order of their names, which count whole seconds.
        if any(time.time() - path.stat().st_mtime < 1 for path in folder.glob("*")):
            time.sleep(1)
        path = folder / f"events.out.tfevents.{int(time.time()):010d}.{os.getpid()}"
        self._records = RecordWriter(path.open("ab", buffering=0))
        self._write(file_version="brain.Event:2")
        self._write(step=iteration + 1, session_log={"status": "START"})

    def add_metrics(self, metrics: Metrics) -> None:
        """Write the numbers among an iteration's metrics."""
        scalars = [
            {"tag": name, "simple_value": metric}
            for name, metric in metrics.items()
            if not isinstance(metric, str)
        ]
        self._write(step=metrics["iteration"], summary={"value": scalars})

    def close(self) -> None:
        """Close the event file."""
        self._records.close()

    def _write(self, **fields: Any) -> None:
        event = _protocol.Event(wall_time=time.time(), **fields)
        self._records.write(event.SerializeToString())
