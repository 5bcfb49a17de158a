"""Who plays AlphaZero's games: threads of this process, or actors on a cluster.

Either way they use the weights, and the learner the buffer, as they were when the iteration began.
"""

import copy
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ...agents.networks import Network
from ...agents.storage import Arrays
from ...agents.threads import map_in_threads
from ...envs.randomness import make_streams
from ..config import TrainConfig
from ..transcripts import Transcripts
from .replay import Examples
from .selfplay import FinishedGames, SelfPlay


class Played(NamedTuple):
    games: list[FinishedGames]
    metrics: dict[str, float]
    """`new_positions` is among them."""


class LocalPlayers:
    """The result does not depend on which thread gets ahead."""

    def __init__(self, config: TrainConfig, network: Network) -> None:
        self.config, self.network = config, network
        self._player = copy.deepcopy(network).requires_grad_(False)
        self._shards: list[SelfPlay] = []

    def play(self, iteration: int, learn: Callable[[], None]) -> Played:
        selfplay, shards = self.config.selfplay, self._shards or self._start(iteration)
        self._player.load_state_dict(self.network.state_dict())
        make_evaluator = self._player.evaluators()
        evaluators = [make_evaluator() for _ in shards]
        results: list[list[FinishedGames]] = [[] for _ in shards]

        # A shard goes to the back of the queue after each move, so that all advance evenly and
        # every thread has one to take when the learner is done.
        def move(shard: int) -> None:
            results[shard].append(shards[shard].step(evaluators[shard]))
            if len(results[shard]) < selfplay.moves:
                jobs.append(partial(move, shard))

        def work(_: int) -> None:
            while True:
                try:
                    job = jobs.popleft()
                except IndexError:
                    return
                job()

        jobs = deque([learn, *(partial(move, shard) for shard in range(len(shards)))])
        map_in_threads(work, range(self.config.threads), self.config.threads)
        finished = [games for shard in results for games in shard]
        return Played(finished, {"new_positions": selfplay.games * selfplay.moves})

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
        config = self.config
        streams = make_streams(config.seed, config.selfplay.games, iteration)
        parts = np.array_split(streams, min(config.threads, len(streams)))
        self._shards = [SelfPlay(self.network.game, config.selfplay, part) for part in parts]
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

    def __init__(self, config: TrainConfig, network: Network, games: int) -> None:
        self.config, self.network, self.games = config, network, games
        self._selfplay: SelfPlay | None = None

    def play(self, purpose: tuple[int, ...], orders: None) -> Parcel:
        config, game = self.config, self.network.game
        if self._selfplay is None:
            streams = make_streams(config.seed, self.games, *purpose)
            self._selfplay = SelfPlay(game, config.selfplay, streams)
        evaluate = self.network.evaluators()()
        steps = [self._selfplay.step(evaluate) for _ in range(config.selfplay.moves)]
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
            self.games * config.selfplay.moves,
        )


def unpack(network: Network, parcel: Parcel) -> FinishedGames:
    states, rewards = parcel.games.replay(network.game)
    examples = Examples(states, parcel.candidates, parcel.policy, parcel.values)
    return FinishedGames(examples, parcel.games.lengths, rewards, parcel.games.moves)


class RemotePlayers:
    """Unfinished games stay with the actors, so a checkpoint has none."""

    def __init__(self, config: TrainConfig, network: Network) -> None:
        from ..cluster.actors import Actors

        self.network, self._actors = network, Actors(config, network, Worker)

    def play(self, iteration: int, learn: Callable[[], None]) -> Played:
        self._actors.publish(iteration, None)
        learn()
        parcels, metrics = self._actors.collect()
        metrics["new_positions"] = sum(parcel.moves_made for parcel in parcels)
        return Played([unpack(self.network, parcel) for parcel in parcels], metrics)

    def snapshot(self) -> Arrays:
        return {}

    def restore(self, arrays: Arrays) -> None:
        pass
