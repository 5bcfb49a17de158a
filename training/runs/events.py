"""A run's metrics as TensorBoard event files."""

import time
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from .folder import Metrics


class Events(SummaryWriter):
    """Any events from after `iteration` are hidden, as the run will do that part again."""

    def __init__(self, folder: Path, iteration: int) -> None:
        # TensorBoard reads files in the order of their names, which begin with a whole second.
        if any(time.time() - path.stat().st_mtime < 1 for path in folder.glob("*")):
            time.sleep(1)
        super().__init__(str(folder), purge_step=iteration + 1)

    def add_metrics(self, metrics: Metrics) -> None:
        for name, value in metrics.items():
            if not isinstance(value, str):
                self.add_scalar(name, value, metrics["iteration"])
