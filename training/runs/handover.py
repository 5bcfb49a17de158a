"""What an algorithm hands to the loop, checked and made plain, since it may be a user's."""

import math
from collections.abc import Mapping
from typing import Any

from ...agents.networks.devices import as_array
from ...core.storage import Arrays
from .folder import Metrics

RESERVED = ("version", "iteration", "seconds", "games", "positions", "opponent", "score", "par")
RESERVED += ("score_low", "score_high", "mistake_rate")


def plain_metrics(given: Any) -> Metrics:
    """JSON has no NaN, so numbers that are not finite are left out."""
    if not isinstance(given, Mapping):
        raise ValueError(f"iterate() must return a dict of metrics, not {type(given).__name__}")
    metrics: Metrics = {}
    for name, value in given.items():
        if not isinstance(name, str) or name in RESERVED:
            hint = f"; to count them, give new_{name}" if name in ("games", "positions") else ""
            raise ValueError(f"a metric cannot be called {name!r}, which the run logs itself{hint}")
        if isinstance(value, str):
            metrics[name] = value
        elif (array := as_array(value)).size != 1 or array.dtype.kind not in "biuf":
            raise ValueError(f"the metric {name!r} must be one number, not {value!r}")
        elif math.isfinite(number := array.item()):
            metrics[name] = number
    return metrics


def stored_snapshot(given: Any) -> Arrays:
    """In a checkpoint, a slash in its name sets an array apart from the weights."""
    if not isinstance(given, Mapping):
        raise ValueError(f"snapshot() must return a dict of arrays, not {type(given).__name__}")
    arrays: Arrays = {}
    for name, value in given.items():
        if not isinstance(name, str) or (array := as_array(value)).dtype.kind not in "biuf":
            raise ValueError(
                f"snapshot() must give arrays or numbers by name, but {name!r} is a "
                f"{type(value).__name__}. fourfold.training.Optimiser has such a snapshot"
            )
        arrays[name if "/" in name and name[0] != "/" else f"/{name}"] = array
    return arrays


def snapshot_in(checkpoint: Arrays) -> Arrays:
    """The inverse of `stored_snapshot`."""
    return {name.removeprefix("/"): array for name, array in checkpoint.items() if "/" in name}
