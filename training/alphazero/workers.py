"""Who plays AlphaZero's games: threads of this process, or actors on a cluster.

Either way they use the weights, and the learner the buffer, as they were when the iteration began.
"""

from collections import deque
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...agents.networks.base import Evaluate, Network, copy_network
from ...core.storage import Arrays, prefixed, section
from ...core.threads import Crew
from ...envs.kernels.randomness import make_streams
from ..config import OpponentsConfig, SelfPlayConfig
from ..learning.opponents import Opponents, Orders
from ..learning.transcripts import Transcripts
from .company import PlayInCompany
from .examples import Examples
from .selfplay import FinishedGames

if TYPE_CHECKING:
    from ..cluster.actors import Actors

Step = tuple[FinishedGames, np.ndarray]
"""With the seating of those games."""


class Played(NamedTuple):
    games: FinishedGames
    seating: np.ndarray
    metrics: dict[str, float]


def joined(steps: Sequence[Step]) -> Step:
    games, seatings = zip(*steps, strict=True)
    examples, *others = zip(*games, strict=True)
    all_examples = Examples(*map(np.concatenate, zip(*examples, strict=True)))
    return FinishedGames(all_examples, *map(np.concatenate, others)), np.concatenate(seatings)


class LocalWorkers:
    """The result does not depend on which thread gets ahead."""

    def __init__(self, opponents: Opponents, config: SelfPlayConfig, seed: int) -> None:
        self.opponents, self.config, self.seed = opponents, config, seed
        self._shards: list[PlayInCompany] = []
        self._player: Network | None = None

    def play(self, iteration: int, crew: Crew, helpers: int) -> Callable[[], Played]:
        """Set some helpers playing. Returns a function by which the whole crew joins them."""
        config, shards = self.config, self._shards or self._start(iteration)
        make_evaluator = self._frozen_evaluators()
        steps: list[list[Step]] = [[] for _ in shards]
        evaluators: dict[int, Evaluate] = {}
        waiting = deque(range(len(shards)))

        # A shard goes to the back of the queue after each move, so that all advance evenly and
        # every thread has one to take when it joins.
        def work(_: int) -> None:
            while True:
                try:
                    shard = waiting.popleft()
                except IndexError:
                    return
                if not steps[shard]:
                    shards[shard].begin_iteration()
                    evaluators[shard] = make_evaluator()
                steps[shard].append(shards[shard].play(evaluators[shard]))
                if len(steps[shard]) < config.moves:
                    waiting.append(shard)

        def finish() -> Played:
            crew.map(work, range(len(shards)))
            for helper in early:
                if not helper.cancel():
                    helper.result()
            metrics: dict[str, float] = {
                "new_positions": config.games * config.moves,
                "new_simulations": sum(shard.simulations for shard in shards),
            }
            return Played(*joined([step for shard in steps for step in shard]), metrics)

        early = [crew.offer(work, helper) for helper in range(min(helpers, len(shards)))]
        return finish

    def snapshot(self) -> Arrays:
        shards = [shard.snapshot() for shard in self._shards]
        names = shards[0] if shards else []
        return {name: np.concatenate([shard[name] for shard in shards]) for name in names}

    def restore(self, arrays: Arrays) -> None:
        arrays = prefixed("games", section("games", arrays))
        shards = self._start(0) if arrays else []
        parts = {name: np.array_split(array, len(shards)) for name, array in arrays.items()}
        for index, shard in enumerate(shards):
            shard.restore({name: each[index] for name, each in parts.items()})

    def _frozen_evaluators(self) -> Callable[[], Evaluate]:
        network = self.opponents.network
        if network.provenance.rebuild is None:
            return network.frozen_evaluators()
        self._player = copy_network(network, self._player)  # A user's factory may be slow.
        return self._player.evaluators()

    def _start(self, iteration: int) -> list[PlayInCompany]:
        streams = make_streams(self.seed, self.config.games, iteration)
        self._shards = [
            PlayInCompany(self.config, part, self.opponents, thread)
            for thread, part in enumerate(np.array_split(streams, self.opponents.threads))
        ]
        return self._shards


class Parcel(NamedTuple):
    """What an actor sends: its finished games, with their targets at half precision."""

    games: Transcripts
    candidates: np.ndarray
    policy: np.ndarray
    values: np.ndarray
    seating: np.ndarray
    moves_made: int
    simulations: int


class Worker:
    """An actor's share of the games."""

    def __init__(
        self,
        network: Network,
        games: int,
        config: SelfPlayConfig,
        opponents: OpponentsConfig,
        seed: int,
    ) -> None:
        self.network, self.games, self.config, self.seed = network, games, config, seed
        self.opponents = Opponents(network, opponents, threads=1)
        self._selfplay: PlayInCompany | None = None

    def play(self, purpose: tuple[int, ...], orders: Orders | None) -> Parcel:
        config, game = self.config, self.network.game
        self.opponents.follow(orders)
        if self._selfplay is None:
            streams = make_streams(self.seed, self.games, *purpose)
            self._selfplay = PlayInCompany(config, streams, self.opponents, thread=0)
        self._selfplay.begin_iteration()
        evaluate = self.network.evaluators()()
        steps = [self._selfplay.play(evaluate) for _ in range(config.moves)]
        (examples, lengths, _, moves), seating = joined(steps)
        return Parcel(
            Transcripts.of(game, examples.states[np.cumsum(lengths) - lengths], moves, lengths),
            examples.candidates.astype(np.min_scalar_type(-game.actions)),
            examples.policy.astype(np.float16),
            examples.values.astype(np.float16),
            seating.astype(np.int32),
            self.games * config.moves,
            self._selfplay.simulations,
        )


def unpack(network: Network, parcel: Parcel) -> Step:
    states, rewards = parcel.games.replay(network.game)
    examples = Examples(states, parcel.candidates, parcel.policy, parcel.values)
    games = FinishedGames(examples, parcel.games.lengths, rewards, parcel.games.moves)
    return games, parcel.seating


class RemoteWorkers:
    """Unfinished games stay with the actors, so a checkpoint has none."""

    def __init__(self, actors: "Actors", opponents: Opponents) -> None:
        self._actors, self.opponents = actors, opponents

    def play(self, iteration: int, crew: Crew, helpers: int) -> Callable[[], Played]:
        self._actors.publish(iteration, self.opponents.orders(self._actors.store))
        return self._collect

    def _collect(self) -> Played:
        parcels, metrics = self._actors.collect()
        metrics["new_positions"] = sum(parcel.moves_made for parcel in parcels)
        metrics["new_simulations"] = sum(parcel.simulations for parcel in parcels)
        return Played(*joined([unpack(self._actors.network, each) for each in parcels]), metrics)

    def snapshot(self) -> Arrays:
        return {}

    def restore(self, arrays: Arrays) -> None:
        pass
