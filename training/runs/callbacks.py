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
"""A function of an iteration's metrics, which may take a `LiveRun` too."""


@dataclass
class LiveRun:
    """A run between two iterations, as a `callback(metrics, run)` sees it."""

    folder: Path
    """The folder that the run is written to."""
    config: TrainConfig
    """The run's settings."""
    network: Network
    """The network that learns, with its live weights rather than any average of them."""
    _line: Metrics = field(default_factory=dict)
    _is_stopped: bool = False

    def log(self, metrics: Mapping[str, Any]) -> None:
        """Add numbers to this iteration's metrics, and so to TensorBoard and the report."""
        self._line |= plain_metrics(metrics)

    def stop(self) -> None:
        """End the run after this iteration, with its final results. `resume` can continue it."""
        self._is_stopped = True


def takes_the_run(callback: Callback) -> bool:
    """Return whether a callback needs the `LiveRun` as a second argument."""
    try:
        inspect.signature(callback).bind({})
    except TypeError:
        return True
    except ValueError:  # Some built-in functions have no signature.
        return False
    return False
