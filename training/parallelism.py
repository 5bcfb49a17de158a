"""How many threads can share an iteration's games, and its batches.

Each share costs some time under Python's lock, whatever its size. So n threads gain over fewer only
if the whole is about n² times that cost. This follows from the settings, so that runs repeat.
"""

import math

from ..agents.networks.config import KINDS
from .config import MAX_TREE_NODES, MOST_EXAMPLES, TrainConfig

# With a default network: the work that takes as long as one share holds the lock.
EVALUATIONS_IN_A_MOVE = 600
EXAMPLES_IN_A_STEP = 128

AMPLE_SHARE = 12  # Times that work: the lock is then held for about 8% of the time.
ALWAYS_PLAYING = 4  # Since opponents may be slow.
WITHOUT_SEARCH = 3  # Evaluations. A move has one, but less Python around it than with search.
DEFAULT_WEIGHTS = 3 * 128**2
CONVOLUTION_COST = 100  # Roughly, beside a dense layer of its width. A user's network may be one.


def playing_threads(config: TrainConfig, simulations: int) -> int:
    games = config.selfplay.games
    paying = math.ceil(math.sqrt(games / _least_games(config, simulations)))
    return min(config.threads, games, max(ALWAYS_PLAYING, paying))


def learning_threads(config: TrainConfig, most: int) -> int:
    paying = math.sqrt(config.learner.batch_size / _least_batch(config))
    # On Ray, a thread that only just pays takes a core from an actor.
    return min(most, math.ceil(paying) if config.backend == "local" else max(1, round(paying)))


def larger_sizes(
    config: TrainConfig, simulations: int, playing: int, learning: int
) -> dict[str, int]:
    """Settings with which so many threads would have enough to do, where they have not."""
    most_games = min(MOST_EXAMPLES, MAX_TREE_NODES // config.selfplay.simulations)
    games = _ample(_least_games(config, simulations), playing, most_games)
    batch, sizes = _ample(_least_batch(config), learning, MOST_EXAMPLES), {}
    if config.backend == "local" and config.selfplay.games < games:
        sizes["selfplay.games"] = games
    if config.device == "cpu" and config.learner.batch_size < batch:
        sizes["learner.batch_size"] = batch
    return sizes


def _least_games(config: TrainConfig, simulations: int) -> float:
    return EVALUATIONS_IN_A_MOVE / _cost(config) / (simulations or WITHOUT_SEARCH)


def _least_batch(config: TrainConfig) -> float:
    return EXAMPLES_IN_A_STEP / _cost(config) * config.learners_in_use


def _cost(config: TrainConfig) -> float:
    """Of the network, beside a default one."""
    network, kind = config.network, KINDS.get(config.network.kind)
    weights = network.blocks * network.width**2 / DEFAULT_WEIGHTS
    return max(1, weights * (1 if kind and kind.is_dense else CONVOLUTION_COST))


def _ample(least: float, threads: int, most: int) -> int:
    """A power of two, with which threads seldom wait for the lock. Two never wait for long."""
    share = least * max(AMPLE_SHARE, 1.5 * threads)
    return min(most, 2 ** math.ceil(math.log2(threads * max(1, share)))) if threads > 2 else 0
