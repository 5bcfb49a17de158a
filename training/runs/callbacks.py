"""What a user's callback is given."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...agents.networks.base import Network
from ..config import TrainConfig
from .folder import Metrics
from .users_algorithm import plain_metrics

Callback = Callable[..., object]
"""It takes an iteration's metrics, and may take a `LiveRun` too."""


@dataclass
class LiveRun:
    """A run between two iterations, for a `callback(metrics, run)`."""

    folder: Path
    """Where it is written."""
    config: TrainConfig
    """Its settings."""
    network: Network
    """The one that learns, and not any average of its weights."""
    _line: Metrics = field(default_factory=dict)
    _is_stopped: bool = False

    def log(self, metrics: Mapping[str, Any]) -> None:
        """Add numbers to this iteration's metrics, and so to TensorBoard and the report."""
        self._line |= plain_metrics(metrics)

    def stop(self) -> None:
        """End the run after this iteration, with its final results. `resume` would go on."""
        self._is_stopped = True


def takes_the_run(callback: Callback | None) -> bool:
    """Whether it needs a second argument."""
    try:
        inspect.signature(callback or print).bind({})
    except (TypeError, ValueError) as error:  # The second is for a built-in without a signature.
        return isinstance(error, TypeError)
    return False
