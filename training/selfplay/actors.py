"""Ray actors, each of which plays a share of the games with the latest weights that it has."""

import copy
import logging
import pickle
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import ray

from ...agents.networks.base import Network
from ...agents.networks.devices import seeded_torch
from ...agents.networks.model_file import set_weights, weights_of
from ...core.storage import Arrays
from ...envs.kernels.randomness import make_streams
from ..cluster.connection import NetworkSpec, result_of
from ..config import TrainConfig
from .opponents import Opponents
from .policy import Policy
from .trajectories import Trajectories

SECONDS_BETWEEN_WARNINGS = 60
STRAGGLER_SECONDS = 10  # How long training waits for other actors, once the first is ready.

_log = logging.getLogger("fourfold")

MakeCollector = Callable[[Network, int], Any]
"""Gives a local `Collector` of so many games."""


class _Actor:
    """It keeps only unfinished games, so Ray may restart it anywhere."""

    def __init__(self, spec: NetworkSpec, make: MakeCollector, games: int) -> None:
        self._spec, self._make, self._games = spec, make, games
        self._collector: Any = None

    def prepare(self) -> None:
        """Not in the constructor, whose errors Ray would answer with endless restarts."""
        if self._collector is None:
            self._make(network := self._spec.build(), 1).collect(0)  # Compiles the kernels.
            self._collector = self._make(network, self._games)

    def play(
        self,
        purpose: tuple[int, ...],
        weights: Arrays,
        policy: Policy,
        pool: dict[int, Any],
        odds: dict[int, float],
        partners: list[int],
    ) -> tuple[Trajectories, dict[str, float]]:
        """`pool` has a reference to each snapshot's weights. Ray's arrays are read-only."""
        self.prepare()
        collector, opponents = self._collector, self._collector.opponents
        set_weights(collector.network, copy.deepcopy(weights))
        collector.policy, opponents.odds = policy, odds
        opponents.partners = partners
        opponents.pool = {
            number: opponents.pool.get(number) or opponents.copy(copy.deepcopy(ray.get(stored)))
            for number, stored in pool.items()
        }
        with seeded_torch(int(make_streams(collector.config.seed, 1, *purpose)[0])):
            return collector._play(purpose)


class _Job(NamedTuple):
    actor: int
    iteration: int
    """Of its weights."""


class Actors:
    """Each actor has at most one job. An iteration takes as many results as there are actors."""

    def __init__(self, config: TrainConfig, network: Network, make: MakeCollector) -> None:
        make(network, 1).collect(0)  # A user's mistake is easier to read here than from an actor.
        self._max_staleness, games = config.max_staleness, config.selfplay.games
        count = min(games, config.actors or int(ray.cluster_resources().get("CPU", 1)))
        actor: Any = ray.remote(_Actor)
        actor = actor.options(num_cpus=1, max_restarts=-1, scheduling_strategy="SPREAD")
        spec, shares = NetworkSpec.of(network), np.array_split(range(games), count)
        self._actors = [actor.remote(spec, make, len(each)) for each in shares]
        self._jobs: dict[Any, _Job] = {}
        self._pool: dict[int, Any] = {}
        self._serial = 0

        ready = [each.prepare.options(max_task_retries=-1).remote() for each in self._actors]
        self._wait(ready)
        for answer in ray.wait(ready, num_returns=len(ready), timeout=STRAGGLER_SECONDS)[0]:
            result_of(answer)

    def __reduce__(self) -> Any:
        """A policy that is a method takes its algorithm along, but not these."""
        return type(None), ()

    def publish(self, iteration: int, policy: Policy, opponents: Opponents) -> None:
        """Give the present weights, policy and pool to each actor as it comes free."""
        self._pool = {
            number: self._pool.get(number) or ray.put(weights_of(each))
            for number, each in opponents.pool.items()
        }
        latest = (
            weights_of(opponents.network),
            policy,
            self._pool,
            opponents.odds,
            opponents.partners,
        )
        self._iteration, self._latest = iteration, [*map(ray.put, latest)]
        self._employ_idle()

    def collect(self, keep_playing: bool = False) -> tuple[Trajectories, dict[str, float]]:
        """An iteration's games, and metrics about them.

        Args:
            keep_playing: Whether actors go on at once, rather than wait for the next weights.
        """
        games, counts, jobs, dropped = list[Trajectories](), Counter[str](), list[_Job](), 0
        while len(games) < len(self._actors):
            self._employ_idle()
            answer = self._wait(list(self._jobs))
            job, result = self._jobs.pop(answer), result_of(answer)
            if result and self._iteration - job.iteration > self._max_staleness:
                dropped += len(result[0].lengths)
            elif result:
                games.append(result[0])
                counts.update(result[1])
                jobs.append(job)
        if keep_playing and self._max_staleness:
            self._employ_idle()
        return Trajectories.concatenate(games), {
            **counts,
            "actors": len({job.actor for job in jobs}),
            "staleness": self._iteration - min(job.iteration for job in jobs),
            "stale_games_dropped": dropped,
            "bytes_received": len(pickle.dumps(games)),
        }

    def _employ_idle(self) -> None:
        for index in set(range(len(self._actors))) - {job.actor for job in self._jobs.values()}:
            self._serial += 1
            # Ray holds the job back while its actor restarts, and then runs it again.
            play = self._actors[index].play.options(max_task_retries=-1)
            answer = play.remote((self._iteration, self._serial), *self._latest)
            self._jobs[answer] = _Job(index, self._iteration)

    @staticmethod
    def _wait(answers: list[Any]) -> Any:
        while not (done := ray.wait(answers, timeout=SECONDS_BETWEEN_WARNINGS)[0]):
            _log.warning(
                "Waiting for Ray's actors, which each need a free CPU. Ctrl-C twice stops."
            )
        return done[0]
