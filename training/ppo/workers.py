"""Who plays PPO's games: threads of this process, or actors on a cluster."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...agents.networks.base import Network
from ...core.threads import Crew
from ...envs.kernels.randomness import make_streams
from ..config import OpponentsConfig
from ..learning.opponents import Opponents, Orders
from ..learning.transcripts import Transcripts
from .rollout import Experience, Rollout, RolloutConfig, play_out

if TYPE_CHECKING:
    from ..cluster.actors import Actors


class Played(NamedTuple):
    rollouts: list[Rollout]
    seating: np.ndarray  # (games, seats)
    metrics: dict[str, float]


def play_batch(
    config: RolloutConfig,
    opponents: Opponents,
    streams: np.ndarray,
    random: np.random.Generator,
    crew: Crew,
) -> Played:
    network, seating = opponents.network, opponents.draw(random, len(streams))
    shards = np.array_split(np.arange(len(streams)), opponents.threads)
    make_evaluator = network.evaluators()

    def play(thread: int) -> Rollout:
        games, reply = shards[thread], partial(opponents.reply, thread)
        opponents.begin(thread, streams[games[:1]])
        return play_out(network, make_evaluator(), reply, seating[games], streams[games], config)

    return Played(crew.map(play, range(len(shards))), seating, {})


class Parcel(NamedTuple):
    """What an actor sends: its games, and what the learner's moves in them earned."""

    games: Transcripts
    rows: np.ndarray
    log_probabilities: np.ndarray
    returns: np.ndarray
    advantages: np.ndarray
    seating: np.ndarray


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

    def play(self, purpose: tuple[int, ...], orders: Orders | None) -> Parcel:
        self.opponents.follow(orders)
        streams = make_streams(self.seed, self.games, *purpose)
        random = np.random.default_rng([self.seed, *purpose])
        (rollout,), seating, _ = play_batch(self.config, self.opponents, streams, random, Crew())
        experience = rollout.experience
        return Parcel(
            rollout.games,
            rollout.rows.astype(np.min_scalar_type(len(rollout.games.moves))),
            experience.log_probabilities,
            experience.returns.astype(np.float16),
            experience.advantages.astype(np.float16),
            seating.astype(np.int32),
        )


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


def play_on_cluster(actors: "Actors", opponents: Opponents, iteration: int) -> Played:
    """Actors play on while the learner learns, and the clipped ratio allows for their lag."""
    actors.publish(iteration, opponents.orders(actors.store))
    parcels, metrics = actors.collect(keep_playing=True)
    rollouts = [unpack(opponents.network, parcel) for parcel in parcels]
    return Played(rollouts, np.concatenate([parcel.seating for parcel in parcels]), metrics)
