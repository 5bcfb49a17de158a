"""Who plays AlphaZero's games: threads of this process, or actors on a cluster.

Either way they use the weights, and the learner the buffer, as they were when the iteration began.
"""

import copy
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...agents.networks.base import Network
from ...core.storage import Arrays
from ...core.threads import thread_pool
from ...envs.kernels.randomness import make_streams
from ..config import SelfPlayConfig
from ..learning.transcripts import Transcripts
from .replay import Examples
from .selfplay import FinishedGames, SelfPlay

if TYPE_CHECKING:
    from ..cluster.actors import Actors


class Played(NamedTuple):
    games: list[FinishedGames]
    metrics: dict[str, float]
    """`new_positions` is among them."""


class LocalWorkers:
    """The result does not depend on which thread gets ahead."""

    def __init__(self, network: Network, config: SelfPlayConfig, seed: int, threads: int) -> None:
        self.network, self.config, self.seed, self.threads = network, config, seed, threads
        self._frozen = copy.deepcopy(network).requires_grad_(False)
        self._shards: list[SelfPlay] = []

    @contextmanager
    def playing(self, iteration: int) -> Iterator[Callable[[], Played]]:
        """Other threads play during this block. It yields a function by which the caller joins."""
        config, shards = self.config, self._shards or self._start(iteration)
        self._frozen.load_state_dict(self.network.state_dict())
        make_evaluator = self._frozen.evaluators()
        evaluators = [make_evaluator() for _ in shards]
        results: list[list[FinishedGames]] = [[] for _ in shards]
        waiting = deque(range(len(shards)))

        # A shard goes to the back of the queue after each move, so that all advance evenly and
        # every thread has one to take when the caller joins.
        def work() -> None:
            while True:
                try:
                    shard = waiting.popleft()
                except IndexError:
                    return
                results[shard].append(shards[shard].step(evaluators[shard]))
                if len(results[shard]) < config.moves:
                    waiting.append(shard)

        def finish() -> Played:
            work()
            for other in others:
                other.result()
            finished = [games for shard in results for games in shard]
            return Played(finished, {"new_positions": config.games * config.moves})

        with thread_pool(self.threads) as pool:
            others = [pool.submit(work) for _ in range(self.threads - 1)]
            yield finish

    def snapshot(self) -> Arrays:
        shards = [shard.snapshot() for shard in self._shards]
        names = shards[0] if shards else []
        return {name: np.concatenate([shard[name] for shard in shards]) for name in names}

    def restore(self, arrays: Arrays) -> None:
        shards = self._start(0) if arrays else []
        for name, array in arrays.items():
            for shard, part in zip(shards, np.array_split(array, len(shards)), strict=True):
                shard.snapshot()[name][:] = part

    def _start(self, iteration: int) -> list[SelfPlay]:
        streams = make_streams(self.seed, self.config.games, iteration)
        parts = np.array_split(streams, min(self.threads, len(streams)))
        self._shards = [SelfPlay(self.network.game, self.config, part) for part in parts]
        return self._shards


class Parcel(NamedTuple):
    """What an actor sends: its finished games, with their targets at half precision."""

    games: Transcripts
    candidates: np.ndarray
    policy: np.ndarray
    values: np.ndarray
    moves_made: int


class Worker:
    """An actor's share of the games."""

    def __init__(self, network: Network, games: int, config: SelfPlayConfig, seed: int) -> None:
        self.network, self.games, self.config, self.seed = network, games, config, seed
        self._selfplay: SelfPlay | None = None

    def play(self, purpose: tuple[int, ...], orders: None) -> Parcel:
        config, game = self.config, self.network.game
        if self._selfplay is None:
            streams = make_streams(self.seed, self.games, *purpose)
            self._selfplay = SelfPlay(game, config, streams)
        evaluate = self.network.evaluators()()
        steps = [self._selfplay.step(evaluate) for _ in range(config.moves)]
        examples = Examples(
            *map(np.concatenate, zip(*(step.examples for step in steps), strict=True))
        )
        lengths = np.concatenate([step.lengths for step in steps])
        moves = np.concatenate([step.moves for step in steps])
        return Parcel(
            Transcripts.of(game, examples.states[np.cumsum(lengths) - lengths], moves, lengths),
            examples.candidates.astype(np.min_scalar_type(-game.actions)),
            examples.policy.astype(np.float16),
            examples.values.astype(np.float16),
            self.games * config.moves,
        )


def unpack(network: Network, parcel: Parcel) -> FinishedGames:
    states, rewards = parcel.games.replay(network.game)
    examples = Examples(states, parcel.candidates, parcel.policy, parcel.values)
    return FinishedGames(examples, parcel.games.lengths, rewards, parcel.games.moves)


class RemoteWorkers:
    """Unfinished games stay with the actors, so a checkpoint has none."""

    def __init__(self, actors: "Actors") -> None:
        self._actors = actors

    @contextmanager
    def playing(self, iteration: int) -> Iterator[Callable[[], Played]]:
        self._actors.publish(iteration, None)
        yield self._collect

    def _collect(self) -> Played:
        parcels, metrics = self._actors.collect()
        metrics["new_positions"] = sum(parcel.moves_made for parcel in parcels)
        return Played([unpack(self._actors.network, parcel) for parcel in parcels], metrics)

    def snapshot(self) -> Arrays:
        return {}

    def restore(self, arrays: Arrays) -> None:
        pass
