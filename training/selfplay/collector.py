"""Playing a run's games by an algorithm's policy, against its opponents, on threads or on Ray."""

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
from ..evaluation.records import GameRecord
from ..parallelism import playing_threads
from .games import GamesInProgress
from .opponents import Opponents
from .policy import Policy, try_policy
from .saved_games import sample_records
from .trajectories import Trajectories

Metrics = dict[str, float]


class Collector:
    """Plays `selfplay.games` by a policy, as a run's `opponents`, `threads` and `backend` say.

    Args:
        policy: A function from a `Turn` to an action for each position, and a dict of arrays to
            keep. It runs without gradients, on several threads at once, or as a copy on Ray.
        moves: How many moves an iteration makes in each game, replacing the games that end. By
            default, an iteration plays new games to their end.
        simulations: How many simulations the policy takes for a move, if it searches.
        wandering: The probability that a seat is marked in `Turn.wandering` for a part of a game.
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
        self.config = config
        self.network = network
        self.policy = policy
        self._moves = moves
        self._fraction_to_save = config.selfplay.save_games
        self._saved_games: list[GameRecord] = []

        self.opponents = Opponents(network, config.opponents, config.resolved, config.seed)
        network.provenance.seen |= self.opponents.identities
        foresee = simulations > 0 and config.opponents.foresee
        if foresee:
            self.opponents.warn_of_unforeseeable()
        self.opponents.warn_of_single_objects()

        self.trial, is_impure = try_policy(policy, network)
        self._threads = 1 if is_impure else usable_threads(network, config.threads)
        self._frozen_network: Network | None = None
        self._has_unfinished_games = False

        self._actors = None
        self._shards: list[GamesInProgress] = []
        if config.backend == "ray":
            from .actors import Actors

            options = {"moves": moves, "simulations": simulations, "wandering": wandering}
            make_collector = partial(_collector_for_an_actor, config, policy, options)
            self._actors = Actors(config, network, make_collector)
        else:
            self._shards = self._make_shards(simulations, wandering, foresee)

    def collect(self, iteration: int) -> Trajectories:
        """Play an iteration, and return the games that end in it.

        Their randomness follows from the run's seed and the number of the iteration.
        """
        self.opponents.update(iteration)
        if self._actors:
            self._actors.publish(iteration, self.policy, self.opponents)
            games, counts = self._actors.collect(keep_playing=True)
        else:
            games, counts = self._play((iteration,))
        return self._record(iteration, games, counts)

    def collect_during(
        self, iteration: int, learn: Callable[[ThreadPool], Metrics], threads: int
    ) -> Trajectories:
        """Do as `collect` does, while `learn` runs. Its metrics are added to those of the games.

        `Turn.evaluate` keeps the weights that the iteration began with, but `Turn.network` changes.

        Args:
            threads: How many threads are left free for `learn`, in the pool that it is given.
        """
        self.opponents.update(iteration)
        with ThreadPool(self._threads) as pool:
            if self._actors:
                self._actors.publish(iteration, self.policy, self.opponents)
                finish = self._actors.collect
            else:
                finish = self._start((iteration,), self._frozen_evaluators(), pool, threads)
            learning_metrics = learn(pool)
            games, counts = finish()
        return self._record(iteration, games, learning_metrics | counts)

    def take_saved_games(self) -> list[GameRecord]:
        """Return the games that `selfplay.save_games` has picked since the last call."""
        records = self._saved_games
        self._saved_games = []
        return records

    def snapshot(self) -> Arrays:
        """Return the pool of past networks under `pool/`, and unfinished games under `games/`."""
        arrays = prefixed("pool", self.opponents.snapshot())
        if self._has_unfinished_games:
            shards = [shard.snapshot() for shard in self._shards]
            for name in shards[0]:
                arrays[name] = np.concatenate([shard[name] for shard in shards])
        return arrays

    def restore(self, arrays: Arrays) -> None:
        """Go on from a snapshot. Other arrays in it are ignored.

        If the `opponents` settings have changed, new games replace those that were unfinished.
        """
        pool = section("pool", arrays)
        self.opponents.restore(pool)

        has_usable_games = "games/starts" in arrays and not self.opponents.changed_settings(pool)
        self._has_unfinished_games = has_usable_games and bool(self._moves and self._shards)
        if self._has_unfinished_games:
            parts = {
                name: np.array_split(array, len(self._shards))
                for name, array in arrays.items()
                if name.startswith("games/")
            }
            for index, shard in enumerate(self._shards):
                shard.restore({name: split[index] for name, split in parts.items()})

    def _make_shards(
        self, simulations: int, wandering: float, foresee: bool
    ) -> list[GamesInProgress]:
        """Divide the games among as many threads as can usefully play them."""
        config = self.config
        game = self.network.game
        count = config.selfplay.games
        bytes_per_move = sum(array[0].nbytes for array in self.trial.kept.values())
        require_memory(f"selfplay.games={count}", count * game.max_moves * bytes_per_move)

        shard_count = 1 if self.opponents.single_objects else playing_threads(config, simulations)
        return [
            GamesInProgress(
                game,
                config.selfplay,
                count=len(games),
                reward=self.network.reward,
                kept_layout=self.trial.kept,
                wandering=wandering,
                opponents=self.opponents if config.opponents.has_others else None,
                foresee=foresee,
            )
            for games in np.array_split(range(count), shard_count)
        ]

    def _play(self, purpose: tuple[int, ...]) -> tuple[Trajectories, Metrics]:
        """Play an iteration on all threads. `purpose` selects its random states."""
        with not_training(self.network), ThreadPool(self._threads) as pool:
            finish = self._start(purpose, self.network.evaluators(), pool, reserved=pool.size)
            return finish()

    def _start(
        self,
        purpose: tuple[int, ...],
        make_evaluator: Callable[[], Evaluate],
        pool: ThreadPool,
        reserved: int,
    ) -> Callable[[], tuple[Trajectories, Metrics]]:
        """Start playing on all but `reserved` threads, and return a function that finishes.

        The result does not depend on which thread gets ahead.
        """
        shards = self._shards
        finished: list[list[Trajectories]] = [[] for _ in shards]
        streams = make_streams(self.config.seed, self.config.selfplay.games, *purpose)
        needs_new_games = not self._has_unfinished_games
        self._has_unfinished_games = bool(self._moves)

        def play(index: int) -> Iterator[bool]:
            evaluate = make_evaluator()
            if needs_new_games:
                shards[index].start(np.array_split(streams, len(shards))[index])
            shards[index].begin_iteration(seed=int(streams[0]))
            yield from self._play_shard(shards[index], evaluate, finished[index])

        # A shard goes to the back of the queue after each move, so that all advance evenly and
        # every thread has one to take when it joins.
        waiting = deque(map(play, range(len(shards))))

        @torch.no_grad()
        def work(_: int) -> None:
            while shard := _pop(waiting):
                if next(shard, False):
                    waiting.append(shard)

        free_threads = pool.size - max(1, reserved)
        early_workers = [pool.submit(work, 0) for _ in range(min(free_threads, len(shards)))]

        def finish() -> tuple[Trajectories, Metrics]:
            pool.map(work, range(len(shards)))
            for worker in early_workers:
                if not worker.cancel():
                    worker.result()
            games = Trajectories.concatenate([part for parts in finished for part in parts])
            counts = sum((shard.counts for shard in shards), Counter[str]())
            return games, dict(counts)

        return finish

    def _play_shard(
        self, shard: GamesInProgress, evaluate: Evaluate, finished: list[Trajectories]
    ) -> Iterator[bool]:
        """Play a shard's part of an iteration, yielding after each move, and fill `finished`."""
        if not self._moves:
            while not shard.positions.over.all():
                shard.step(self.policy, self.network, evaluate)
                yield True
            finished.append(shard.finished(replace=False))
            return

        # A game whose opponent may remember it is played to its end. A snapshot could not hold that
        # memory, and between two iterations the agent may have to play a match.
        moves_left = self._moves * len(shard.positions)
        while moves_left > 0 or shard.has_borrowed_players:
            moves_left -= shard.step(self.policy, self.network, evaluate, may_borrow=moves_left > 0)
            finished.append(shard.finished(replace=True))
            yield True

    def _frozen_evaluators(self) -> Callable[[], Evaluate]:
        """Return a maker of evaluators that keep the present weights while the network learns."""
        if self.network.provenance.rebuild is None:
            return self.network.frozen_evaluators()
        # A user's factory may be slow, so one copy is kept and brought up to date.
        self._frozen_network = copy_network(self.network, self._frozen_network)
        return self._frozen_network.evaluators()

    def _record(self, iteration: int, games: Trajectories, metrics: Metrics) -> Trajectories:
        """Note the results of an iteration's games, and return the games with their metrics."""
        games = replace(games, metrics=metrics)
        if self._fraction_to_save:
            random = np.random.default_rng([self.config.seed, iteration, 1])
            names = self.opponents.names
            self._saved_games += sample_records(games, self._fraction_to_save, names, random)

        metrics["new_games"] = len(games.lengths)
        metrics["new_positions"] = int(games.is_learners.sum())
        rewards = games.final_positions.rewards()
        if len(rewards):
            metrics["game_length"] = float(games.lengths.mean())
            for seat, mean_reward in enumerate(rewards.mean(axis=0)):
                metrics[f"reward_seat_{seat}"] = float(mean_reward)
        metrics |= self.opponents.note_results(games.seating, rewards)
        return games


def _pop(waiting: deque[Iterator[bool]]) -> Iterator[bool] | None:
    """Take the next shard from a queue that other threads take from too, or return None."""
    with suppress(IndexError):
        return waiting.popleft()
    return None


def _collector_for_an_actor(
    config: TrainConfig, policy: Policy, options: dict[str, Any], network: Network, games: int
) -> Collector:
    """Return a collector that plays so many of a run's games on one thread."""
    selfplay = config.selfplay.model_copy(update={"games": games})
    local = config.model_copy(update={"backend": "local", "threads": 1, "selfplay": selfplay})
    return Collector(local, network, policy, **options)
