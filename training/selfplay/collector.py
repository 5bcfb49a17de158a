"""Playing a run's games by an algorithm's policy: against its opponents, on threads or on Ray."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from ...agents.networks.base import Evaluate, Network, copy_network, not_training, usable_threads
from ...core.memory import require_memory
from ...core.storage import Arrays, prefixed, section
from ...core.threads import ThreadPool
from ...envs.kernels.randomness import make_streams
from ..config import TrainConfig
from ..parallelism import playing_threads
from .games import GamesInProgress
from .opponents import Opponents
from .policy import Policy, try_policy
from .saved_games import offer
from .trajectories import Trajectories

Metrics = dict[str, float]


class Collector:
    """Plays `selfplay.games` by a policy, as a run's `opponents`, `threads` and `backend` say.

    Args:
        policy: A function from a `Turn` to an action for each position, and a dict of arrays to
            keep. It runs without gradients, on several threads at once, or as a copy on Ray.
        moves: To make just so many in each game in an iteration, and replace those that end. By
            default, an iteration plays new games to their end.
        simulations: How many the policy searches for a move, if it searches.
        wandering: The chance that a seat is marked as `Turn.wandering`, for a part of a game.
    """

    def __init__(
        self,
        config: TrainConfig,
        network: Network,
        policy: Policy,
        *,
        moves: int | None = None,
        simulations: int = 0,
        wandering: float = 0,
    ) -> None:
        self.config, self.network, self.policy, self._moves = config, network, policy, moves
        self.opponents = Opponents(network, config.opponents, config.seed)
        network.provenance.seen |= self.opponents.identities
        self._save_fraction = config.selfplay.save_games
        self.trial, is_impure = try_policy(policy, network)
        self._threads = 1 if is_impure else usable_threads(network, config.threads)
        self._shards: list[GamesInProgress] = []
        self._actors, self._frozen, self._is_playing = None, None, False
        if simulations and config.opponents.foresee:
            self.opponents.warn_of_unforeseeable()
        if config.backend == "ray":
            from .actors import Actors

            options = {"moves": moves, "simulations": simulations, "wandering": wandering}
            self._actors = Actors(config, network, partial(_for_an_actor, config, policy, options))
            return
        game, count, kept = network.game, config.selfplay.games, self.trial.kept
        one_game = game.max_moves * sum(each[0].nbytes for each in kept.values())
        require_memory(f"selfplay.games={count}", count * one_game)
        others = self.opponents if config.opponents.has_others else None
        settings = kept, wandering, others, simulations > 0 and config.opponents.foresee
        shards = (
            1 if 1 in self.opponents.lendable.values() else playing_threads(config, simulations)
        )
        self._shards = [
            GamesInProgress(game, network.reward, config.selfplay, len(each), *settings)
            for each in np.array_split(range(count), shards)
        ]

    def collect(self, iteration: int) -> Trajectories:
        """The games that end in this iteration. Their chance follows from it and from the seed."""
        self.opponents.update(iteration)
        if self._actors:
            self._actors.publish(iteration, self.policy, self.opponents)
            return self._noted(iteration, *self._actors.collect(keep_playing=True))
        return self._noted(iteration, *self._play((iteration,)))

    def collect_during(
        self, iteration: int, learn: Callable[[ThreadPool], Metrics], threads: int
    ) -> Trajectories:
        """`collect`, while `learn` has `threads` of the pool that it is given, and adds metrics.

        `Turn.evaluate` keeps the weights that the iteration began with. `Turn.network` does not.
        """
        self.opponents.update(iteration)
        with ThreadPool(self._threads) as pool:
            if self._actors:
                self._actors.publish(iteration, self.policy, self.opponents)
                finish = self._actors.collect
            else:
                finish = self._start((iteration,), self._frozen_evaluators(), pool, threads)
            learned, (games, counts) = learn(pool), finish()
        return self._noted(iteration, games, learned | counts)

    def snapshot(self) -> Arrays:
        """The pool of past networks under `pool/`, and any unfinished games under `games/`."""
        shards = [each.snapshot() for each in self._shards if self._is_playing]
        names = shards[0] if shards else []
        games = {name: np.concatenate([each[name] for each in shards]) for name in names}
        return games | prefixed("pool", self.opponents.snapshot())

    def restore(self, arrays: Arrays) -> None:
        """Go on from a snapshot. Other arrays beside its own are ignored."""
        self.opponents.restore(section("pool", arrays))
        self._is_playing = bool(self._moves and self._shards) and "games/states" in arrays
        games, count = prefixed("games", section("games", arrays)), len(self._shards)
        for index, shard in enumerate(self._shards if self._is_playing else []):
            shard.restore({name: np.array_split(it, count)[index] for name, it in games.items()})

    def _play(self, purpose: tuple[int, ...]) -> tuple[Trajectories, Metrics]:
        with not_training(self.network), ThreadPool(self._threads) as pool:
            return self._start(purpose, self.network.evaluators(), pool, pool.size)()

    def _start(
        self,
        purpose: tuple[int, ...],
        make_evaluator: Callable[[], Evaluate],
        pool: ThreadPool,
        reserved: int,
    ) -> Callable[[], tuple[Trajectories, Metrics]]:
        """Set the threads playing that are not `reserved`. Returns a function that joins them.

        The result does not depend on which thread gets ahead.
        """
        shards, finished = self._shards, [list[Trajectories]() for _ in self._shards]
        streams = make_streams(self.config.seed, self.config.selfplay.games, *purpose)
        is_new, self._is_playing = not self._is_playing, bool(self._moves)

        def play(index: int) -> Iterator[bool]:
            games, evaluate = shards[index], make_evaluator()
            if is_new:
                games.start(np.array_split(streams, len(shards))[index])
            games.counts = Counter()
            if games.replies:
                games.replies.begin(int(streams[0]))
            if games.lender:
                games.lender.take_back(list(games.lender.lent))
            if self._moves:
                left = self._moves * len(games.lengths)
                while left > 0 or (games.lender and games.lender.lent):
                    left -= games.step(self.policy, self.network, evaluate, left > 0)
                    finished[index].append(games.finished(replace=True))
                    yield True
            else:
                while not games.positions.over.all():
                    games.step(self.policy, self.network, evaluate)
                    yield True
                finished[index].append(games.finished(replace=False))

        # A shard goes to the back of the queue after each move, so that all advance evenly and
        # every thread has one to take when it joins.
        waiting = deque(map(play, range(len(shards))))

        @torch.no_grad()
        def work(_: int) -> None:
            while shard := _pop(waiting):
                if next(shard, False):
                    waiting.append(shard)

        def finish() -> tuple[Trajectories, Metrics]:
            pool.map(work, range(len(shards)))
            for helper in early:
                if not helper.cancel():
                    helper.result()
            games = Trajectories.concatenate([each for own in finished for each in own])
            return games, dict(sum((each.counts for each in shards), Counter[str]()))

        early = [pool.submit(work, 0) for _ in shards[: max(0, pool.size - max(1, reserved))]]
        return finish

    def _frozen_evaluators(self) -> Callable[[], Evaluate]:
        if self.network.provenance.rebuild is None:
            return self.network.frozen_evaluators()
        self._frozen = copy_network(self.network, self._frozen)  # A user's factory may be slow.
        return self._frozen.evaluators()

    def _noted(self, iteration: int, games: Trajectories, metrics: Metrics) -> Trajectories:
        games, config = replace(games, metrics=metrics), self.config
        if share := self._save_fraction:
            random = np.random.default_rng([config.seed, iteration, 1])
            offer(games, share, self.opponents.names, random)
        metrics |= {"new_games": len(games.lengths), "new_positions": int(games.is_learners.sum())}
        if len(rewards := games.final_positions.rewards()):
            metrics["game_length"] = float(games.lengths.mean())
            metrics |= {f"reward_seat_{seat}": float(it) for seat, it in enumerate(rewards.mean(0))}
        metrics |= self.opponents.note_results(games.seating, rewards)
        return games


def _pop(waiting: deque[Iterator[bool]]) -> Iterator[bool] | None:
    with suppress(IndexError):
        return waiting.popleft()


def _for_an_actor(
    config: TrainConfig, policy: Policy, options: dict[str, Any], network: Network, games: int
) -> Collector:
    selfplay = config.selfplay.model_copy(update={"games": games})
    own = config.model_copy(update={"backend": "local", "threads": 1, "selfplay": selfplay})
    return Collector(own, network, policy, **options)
