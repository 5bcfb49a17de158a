"""Ray actors that play an algorithm's games with the latest weights that they have been given."""

import logging
import pickle
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
import ray

from ...agents.networks.base import Network
from ...agents.networks.model_file import set_weights, weights_of
from ...core.storage import Arrays
from .blueprint import Blueprint
from .connection import result_of

SECONDS_BETWEEN_WARNINGS = 60
STRAGGLER_SECONDS = 10  # How long training waits for other actors, once the first is ready.

_log = logging.getLogger("fourfold")


class Worker(Protocol):
    def play(self, purpose: tuple[int, ...], orders: Any) -> Any:
        """Play with the network as it stands. `purpose` is unique, to draw random streams with."""
        ...


MakeWorker = Callable[[Network, int], Worker]
"""Its last argument is the number of games."""


class _Actor:
    """It keeps only unfinished games, so Ray may restart it anywhere."""

    def __init__(self, blueprint: Blueprint, make: MakeWorker, games: int) -> None:
        self._blueprint, self._make, self._games = blueprint, make, games
        self._worker: Worker | None = None

    def prepare(self) -> Worker:
        """Not in the constructor, whose errors Ray would answer with endless restarts."""
        if self._worker is None:
            self._network = self._blueprint.build()
            self._make(self._network, 1).play((0,), None)  # Compiles the kernels.
            self._worker = self._make(self._network, self._games)
        return self._worker

    def warm_up(self) -> None:
        self.prepare()

    def play(self, weights: Arrays, purpose: tuple[int, ...], orders: Any) -> Any:
        worker = self.prepare()
        set_weights(self._network, _writable(weights))
        return worker.play(purpose, orders)


class _Job(NamedTuple):
    actor: int
    iteration: int
    """Of its weights."""


class Actors:
    """Each actor has at most one job. An iteration takes as many results as there are actors."""

    def __init__(
        self,
        network: Network,
        make_worker: MakeWorker,
        games: int,
        count: int | None,
        max_staleness: int,
    ) -> None:
        self.network, self.max_staleness = network, max_staleness
        count = count or int(ray.cluster_resources().get("CPU", 1))
        shares = np.array_split(range(games), min(count, games))
        actor: Any = ray.remote(_Actor)
        actor = actor.options(num_cpus=1, max_restarts=-1, scheduling_strategy="SPREAD")
        blueprint = Blueprint.of(network)
        self._actors = [actor.remote(blueprint, make_worker, len(each)) for each in shares]
        self._jobs: dict[Any, _Job] = {}
        self._serial = 0

        ready = [each.warm_up.options(max_task_retries=-1).remote() for each in self._actors]
        self._wait(ready)
        for answer in ray.wait(ready, num_returns=len(ready), timeout=STRAGGLER_SECONDS)[0]:
            result_of(answer)

    @staticmethod
    def store(network: Network) -> Callable[[], Arrays]:
        """Put a network's present weights into the object store, for any node to fetch."""
        return partial(_fetch, ray.put(weights_of(network)))

    def publish(self, iteration: int, orders: Any) -> None:
        """Give the network's present weights to each actor as it comes free."""
        self._iteration, self._orders = iteration, orders
        self._weights = ray.put(weights_of(self.network))
        self._employ_idle()

    def collect(self, keep_playing: bool = False) -> tuple[list[Any], dict[str, float]]:
        """An iteration's parcels of games, and metrics about them.

        Args:
            keep_playing: Whether actors go on at once, rather than wait for the next weights.
        """
        parcels, jobs, dropped = [], list[_Job](), 0
        while len(parcels) < len(self._actors):
            self._employ_idle()
            answer = self._wait(list(self._jobs))
            job, parcel = self._jobs.pop(answer), result_of(answer)
            if parcel is None:
                continue
            if self._iteration - job.iteration > self.max_staleness:
                dropped += len(parcel.games.lengths)
            else:
                parcels.append(parcel)
                jobs.append(job)
        if keep_playing and self.max_staleness:
            self._employ_idle()
        return parcels, {
            "actors": len({job.actor for job in jobs}),
            "staleness": self._iteration - min(job.iteration for job in jobs),
            "stale_games_dropped": dropped,
            "bytes_received": len(pickle.dumps(parcels)),
        }

    def _employ_idle(self) -> None:
        for index in set(range(len(self._actors))) - {job.actor for job in self._jobs.values()}:
            self._serial += 1
            # Ray holds the job back while its actor restarts, and then runs it again.
            play = self._actors[index].play.options(max_task_retries=-1)
            answer = play.remote(self._weights, (self._iteration, self._serial), self._orders)
            self._jobs[answer] = _Job(index, self._iteration)

    @staticmethod
    def _wait(answers: list[Any]) -> Any:
        while not (done := ray.wait(answers, timeout=SECONDS_BETWEEN_WARNINGS)[0]):
            _log.warning(
                "Waiting for Ray's actors, which each need a free CPU. Ctrl-C twice stops."
            )
        return done[0]


def _fetch(weights: Any) -> Arrays:
    return _writable(ray.get(weights))


def _writable(weights: Any) -> Arrays:
    return {name: array.copy() for name, array in weights.items()}
