"""A user's algorithm as a run sees it, and the checks of what any algorithm hands to the run."""

import inspect
import itertools
import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from types import ModuleType
from typing import Any

from ...agents.networks.base import Network
from ...agents.networks.devices import as_array
from ...core.import_paths import import_named
from ...core.settings import FREE_TABLES, Reads, noting_reads
from ...core.storage import Arrays
from ...envs.compiling.cache import is_users
from ..algorithm import Algorithm
from ..config import Role, TrainConfig, rules_of
from ..config_files import build_config, changed_settings
from ..learning.optimiser import Optimiser
from ..selfplay.collector import Collector
from .folder import Metrics

REQUIRED_METHODS = ("iterate", "snapshot", "restore")
OPTIONAL_MEMBERS = ("volatile_snapshot", "averaged_weights", "take_saved_games")

TOTALS = ("games", "positions", "simulations")
MEASUREMENTS = ("opponent", "score", "par", "score_low", "score_high", "mistake_rate")
RESERVED = ("version", "iteration", "seconds", *TOTALS, *MEASUREMENTS)
"""The names of the metrics that the run logs itself."""

# The search for an algorithm's parts must stay quick, even if it keeps its examples in a list.
SEARCH_DEPTH = 3
ITEMS_SEARCHED = 16

_log = logging.getLogger("fourfold")


class UsersAlgorithm(Algorithm):
    """Wraps the class that `config.algorithm` names, and supplies the members that it leaves out.

    After the first iteration, it warns of each setting that was given and has not been read.
    """

    def __init__(self, config: TrainConfig, network: Network) -> None:
        self._config = config
        self._network = network
        name = config.algorithm
        make_algorithm = import_named(name)
        try:
            inspect.signature(make_algorithm).bind(config, network)
        except TypeError as error:
            raise ValueError(f"{name} must take (config, network): {error}") from None

        self._reads: Reads = set()
        self._has_iterated = False
        with noting_reads(self._reads):
            self._algorithm = make_algorithm(config, network)

        missing = [
            method
            for method in REQUIRED_METHODS
            if not callable(getattr(self._algorithm, method, None))
        ]
        if missing:
            raise ValueError(f"{name} is no Algorithm: it has no {' or '.join(missing)}")

        # What the class inherits from a built-in algorithm would miss any state that it adds.
        users_classes = list(filter(is_users, type(self._algorithm).__mro__))
        for member in OPTIONAL_MEMBERS:
            if any(member in vars(users_class) for users_class in users_classes):
                setattr(self, member, getattr(self._algorithm, member))

    def iterate(self, iteration: int, spent: float) -> Mapping[str, Any]:
        """Run an iteration of the user's algorithm."""
        steps_before = self._steps_taken()
        metrics = self._iterate_noting_reads(iteration, spent)
        new_steps = self._steps_taken() - steps_before
        if new_steps > 0 and isinstance(metrics, Mapping):
            return {"new_steps": new_steps, **metrics}
        return metrics

    def _steps_taken(self) -> int:
        """Return the most steps that one of the algorithm's optimisers has taken here."""
        parts = _find_parts(self._algorithm)
        return max((part._steps_taken for part in parts if isinstance(part, Optimiser)), default=0)

    def _iterate_noting_reads(self, iteration: int, spent: float) -> Mapping[str, Any]:
        if self._has_iterated:
            return self._algorithm.iterate(iteration, spent)
        with noting_reads(self._reads):
            metrics = self._algorithm.iterate(iteration, spent)
        self._has_iterated = True
        self._warn_of_unread_settings()
        self._warn_of_parts_out_of_reach()
        return metrics

    def snapshot(self) -> Mapping[str, Any]:
        """Return the snapshot of the user's algorithm."""
        return self._algorithm.snapshot()

    def restore(self, arrays: Arrays) -> None:
        """Give a snapshot back to the user's algorithm."""
        self._algorithm.restore(arrays)

    def averaged_weights(self) -> Mapping[str, Any]:
        """Return the averages that the algorithm's optimisers keep of the run's network."""
        averages = {}
        for part in _find_parts(self._algorithm):
            if isinstance(part, Optimiser) and part.network is self._network:
                averages |= part.averaged_weights()
        return averages

    def take_saved_games(self) -> Sequence[Any]:
        """Return the games that the algorithm's collectors have picked since the last call."""
        records = []
        for part in _find_parts(self._algorithm):
            if isinstance(part, Collector):
                records += part.take_saved_games()
        return records

    def _warn_of_unread_settings(self) -> None:
        config = self._config
        basics = {"game": config.game, "algorithm": config.algorithm, "threads": config.threads}
        defaults = build_config(basics, {"network.kind": config.network.kind}, origin="")
        for key in changed_settings(defaults, config):
            is_for_the_algorithm = Role.TRAINING in rules_of(key) and not config.why_ignored(key)
            if is_for_the_algorithm and not self._has_read(key):
                _log.warning("%s has no effect so far: %s has not read it.", key, config.algorithm)

    def _warn_of_parts_out_of_reach(self) -> None:
        """Warn of a setting whose results the run would fetch from a part that it cannot find."""
        config = self._config
        parts = _find_parts(self._algorithm)
        for key, is_on, part_class, method in (
            ("learner.average", config.learner.average, Optimiser, "averaged_weights"),
            ("selfplay.save_games", config.selfplay.save_games, Collector, "take_saved_games"),
        ):
            is_within_reach = method in vars(self) or any(
                isinstance(part, part_class) for part in parts
            )
            if is_on and self._has_read(key) and not is_within_reach:
                _log.warning(
                    "%s has no effect so far: %s needs its %s as an attribute, or a method %s().",
                    key,
                    config.algorithm,
                    part_class.__name__,
                    method,
                )

    def _has_read(self, key: str) -> bool:
        """Return whether a setting was read. For a key in a free table, the table counts."""
        section, _, name = key.partition(".")
        if name and section not in FREE_TABLES:
            return (type(getattr(self._config, section)), name) in self._reads
        return (TrainConfig, section) in self._reads


def _find_parts(holder: Any, depth: int = SEARCH_DEPTH) -> list[Optimiser | Collector]:
    """Return the optimisers and collectors in an object's attributes, and in what those hold."""
    if isinstance(holder, Optimiser | Collector):
        return [holder]
    if depth == 0:
        return []
    return [part for held in _held_by(holder) for part in _find_parts(held, depth - 1)]


def _held_by(holder: Any) -> Iterable[Any]:
    """Return the first items of a container, or the attributes of any other object."""
    if isinstance(holder, dict):
        return itertools.islice(holder.values(), ITEMS_SEARCHED)
    if isinstance(holder, list | tuple):
        return holder[:ITEMS_SEARCHED]
    if isinstance(holder, type | ModuleType):
        return []
    slots = [getattr(holder, name, None) for name in getattr(type(holder), "__slots__", ())]
    return [*getattr(holder, "__dict__", {}).values(), *slots]


def plain_metrics(given: Any) -> Metrics:
    """Return metrics as plain numbers and text. JSON has no NaN or inf, so those are left out."""
    if not isinstance(given, Mapping):
        raise ValueError(f"iterate() must return a dict of metrics, not {type(given).__name__}")
    metrics: Metrics = {}
    for name, metric in given.items():
        if not isinstance(name, str) or name in RESERVED:
            hint = f"; to count them, give new_{name}" if name in TOTALS else ""
            raise ValueError(f"a metric cannot be called {name!r}, which the run logs itself{hint}")
        if isinstance(metric, str):
            metrics[name] = metric
            continue
        array = as_array(metric)
        if array.size != 1 or array.dtype.kind not in "biuf":
            raise ValueError(f"the metric {name!r} must be one number, not {metric!r}")
        if math.isfinite(array.item()):
            metrics[name] = array.item()
    return metrics


def plain_snapshot(given: Any) -> Arrays:
    """Return a snapshot as arrays of numbers, which a checkpoint can hold."""
    if not isinstance(given, Mapping):
        raise ValueError(f"snapshot() must return a dict of arrays, not {type(given).__name__}")
    arrays: Arrays = {}
    for name, state in given.items():
        array = as_array(state)
        if not isinstance(name, str) or array.dtype.kind not in "biuf":
            raise ValueError(
                f"snapshot() must give arrays or numbers by name, but {name!r} is a "
                f"{type(state).__name__}. fourfold.training.Optimiser has such a snapshot"
            )
        arrays[name] = array
    return arrays
