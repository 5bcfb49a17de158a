"""What an algorithm hands to the loop, checked and made plain, since it may be a user's."""

import inspect
import logging
import math
from collections.abc import Mapping
from typing import Any

from ...agents.networks.base import Network
from ...agents.networks.devices import as_array
from ...core.import_paths import import_named
from ...core.settings import FREE_TABLES, Reads, noting_reads
from ...core.storage import Arrays
from ..config import Role, TrainConfig, rules_of
from ..config_files import build_config, changed_settings
from .checkpoints import LIVE
from .folder import Metrics

METHODS = ("iterate", "snapshot", "restore")
RESERVED = ("version", "iteration", "seconds", "games", "positions", "opponent", "score", "par")
RESERVED += ("score_low", "score_high", "mistake_rate", "simulations")

_log = logging.getLogger("fourfold")


class UsersAlgorithm:
    """After its first iteration, it warns of each setting that was given and was not read."""

    def __init__(self, config: TrainConfig, network: Network) -> None:
        make, self._config = import_named(name := config.algorithm), config
        try:
            inspect.signature(make).bind(config, network)
        except TypeError as error:
            raise ValueError(f"{name} must take (config, network): {error}") from None
        self._reads: Reads | None = set()
        with noting_reads(self._reads):
            self._own = own = make(config, network)
        if missing := [each for each in METHODS if not callable(getattr(own, each, None))]:
            raise ValueError(f"{name} is no Algorithm: it has no {' or '.join(missing)}")
        self.snapshot, self.restore = own.snapshot, own.restore

    def iterate(self, iteration: int, spent: float) -> Mapping[str, Any]:
        if (reads := self._reads) is None:
            return self._own.iterate(iteration, spent)
        with noting_reads(reads):
            metrics, self._reads = self._own.iterate(iteration, spent), None
        config = self._config
        usual = build_config({"game": config.game, "algorithm": config.algorithm}, origin="")
        for key in changed_settings(usual, config):
            is_the_algorithms = Role.TRAINING in rules_of(key) and not config.why_ignored(key)
            if is_the_algorithms and not _was_read(config, key, reads):
                _log.warning("%s has no effect so far: %s has not read it.", key, config.algorithm)
        return metrics


def _was_read(config: TrainConfig, key: str, reads: Reads) -> bool:
    section, _, name = key.partition(".")
    if name and section not in FREE_TABLES:
        return (type(getattr(config, section)), name) in reads
    return (TrainConfig, section) in reads


def plain_metrics(given: Any) -> Metrics:
    """JSON has no NaN, so numbers that are not finite are left out."""
    if not isinstance(given, Mapping):
        raise ValueError(f"iterate() must return a dict of metrics, not {type(given).__name__}")
    metrics: Metrics = {}
    for name, value in given.items():
        if not isinstance(name, str) or name in RESERVED:
            hint = (
                f"; to count them, give new_{name}"
                if name in ("games", "positions", "simulations")
                else ""
            )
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
    own = (name for name in checkpoint if "/" in name and not name.startswith(f"{LIVE}/"))
    return {name.removeprefix("/"): checkpoint[name] for name in own}
