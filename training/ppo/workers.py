"""Who plays PPO's games: threads of this process, or actors on a cluster."""

import itertools
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...agents.networks.base import Network
from ...core.threads import map_in_threads
from ...envs.kernels.randomness import make_streams
from ..config import OpponentsConfig
from ..learning.transcripts import Transcripts
from .opponents import Opponents
from .rollout import Experience, Rollout, RolloutConfig, play_out

if TYPE_CHECKING:
    from ..cluster.actors import Actors


class Played(NamedTuple):
    rollouts: list[Rollout]
    rivals: np.ndarray  # (games,)
    sides: np.ndarray  # (games,): the learner's.
    metrics: dict[str, float]


def play_batch(
    config: RolloutConfig,
    opponents: Opponents,
    streams: np.ndarray,
    random: np.random.Generator,
    threads: int,
) -> Played:
    network, count = opponents.network, len(streams)
    rivals, sides = opponents.draw(random, count), random.integers(network.game.sides, size=count)

    def play(thread: int) -> Rollout:
        games = np.array_split(np.arange(count), threads)[thread]
        movers = opponents.movers(thread, streams[games[:1]])
        return play_out(network, movers, rivals[games], sides[games], streams[games], config)

    return Played(map_in_threads(play, range(threads), threads), rivals, sides, {})


class Orders(NamedTuple):
    """The pool of opponents, as actors get it."""

    snapshots: list[tuple[int, object]]
    """For each, a number of its own and its weights in the object store."""
    scores: np.ndarray


class Parcel(NamedTuple):
    """What an actor sends: its games, and what the learner's moves in them earned."""

    games: Transcripts
    rows: np.ndarray
    log_probabilities: np.ndarray
    returns: np.ndarray
    advantages: np.ndarray
    rivals: np.ndarray
    sides: np.ndarray
    snapshots: list[int]


class Worker:
    """An actor's share of the games."""

    def __init__(
        self,
        network: Network,
        games: int,
        config: RolloutConfig,
        opponents: OpponentsConfig,
        seed: int,
    ) -> None:
        self.config, self.games, self.seed = config, games, seed
        self.opponents = Opponents(network, opponents, threads=1)
        self._pool: dict[int, Network] = {}

    def play(self, purpose: tuple[int, ...], orders: Orders | None) -> Parcel:
        config, opponents = self.config, self.opponents
        if orders is None:
            opponents.update_pool(0)
        else:
            self._take_pool(orders)
        streams = make_streams(self.seed, self.games, *purpose)
        random = np.random.default_rng([self.seed, *purpose])
        (rollout,), rivals, sides, _ = play_batch(config, opponents, streams, random, threads=1)
        experience = rollout.experience
        return Parcel(
            rollout.games,
            rollout.rows.astype(np.min_scalar_type(len(rollout.games.moves))),
            experience.log_probabilities,
            experience.returns.astype(np.float16),
            experience.advantages.astype(np.float16),
            rivals.astype(np.int8),
            sides.astype(np.int8),
            list(self._pool),
        )

    def _take_pool(self, orders: Orders) -> None:
        from ..cluster.actors import fetch

        self._pool = {
            number: self._pool.get(number) or self.opponents.copy_with(fetch(weights))
            for number, weights in orders.snapshots
        }
        self.opponents.pool, self.opponents.scores = list(self._pool.values()), orders.scores


def unpack(network: Network, parcel: Parcel) -> Rollout:
    states, rewards = parcel.games.replay(network.game)
    experience = Experience(
        states[parcel.rows],
        parcel.games.moves[parcel.rows].astype(np.int64),
        parcel.log_probabilities,
        parcel.returns.astype(np.float32),
        parcel.advantages.astype(np.float32),
    )
    return Rollout(experience, parcel.games, rewards, parcel.rows)


class RemoteWorkers:
    """Actors play on while the learner learns, and the clipped ratio allows for their lag."""

    def __init__(self, actors: "Actors", opponents: Opponents) -> None:
        self._actors, self.opponents = actors, opponents
        self._stored: dict[Network, tuple[int, object]] = {}
        self._numbers = itertools.count()

    def play(self, iteration: int) -> Played:
        opponents, pool = self.opponents, self.opponents.pool
        self._stored = {
            each: self._stored.get(each) or (next(self._numbers), self._actors.store(each))
            for each in pool
        }
        self._actors.publish(iteration, Orders(list(self._stored.values()), opponents.scores))
        parcels, metrics = self._actors.collect(keep_playing=True)

        places = {number: place for place, (number, _) in enumerate(self._stored.values())}
        rivals = [
            opponents.renumber(parcel.rivals, [places.get(each) for each in parcel.snapshots])
            for parcel in parcels
        ]
        rollouts = [unpack(opponents.network, parcel) for parcel in parcels]
        sides = np.concatenate([parcel.sides for parcel in parcels])
        return Played(rollouts, np.concatenate(rivals), sides, metrics)
