"""How many threads can share an iteration's games, and its batches.

Each share costs some time under Python's lock, whatever its size. So n threads gain over fewer only
if the whole is about n² times that cost. This follows from the settings, so that runs repeat.
"""

import math

from ..agents.networks.config import KINDS
from .config import MAX_TREE_NODES, MOST_EXAMPLES, TrainConfig

# With a default network: the work that takes as long as one share holds the lock.
EVALUATIONS_IN_A_MOVE = 2000
EXAMPLES_IN_A_STEP = 250

ALWAYS_PLAYING = 3  # Since opponents, and a game's features, may be slow.
LARGER, LARGE_BATCH = 4, 4096  # Advice goes no further than learning has been measured.
WITHOUT_SEARCH = 3  # Evaluations. A move has one, but less Python around it than with search.
DEFAULT_WEIGHTS = 3 * 128**2
CONVOLUTION_COST = 100  # Roughly, beside a dense layer of its width. A user's network may be one.


def playing_threads(config: TrainConfig, simulations: int) -> int:
    games = config.selfplay.games
    work = games * (simulations or WITHOUT_SEARCH) * _cost(config)
    paying = math.ceil(math.sqrt(work / EVALUATIONS_IN_A_MOVE))
    return min(config.threads, games, max(ALWAYS_PLAYING, paying))


def learning_threads(config: TrainConfig, most: int) -> int:
    work = config.learner.batch_size / config.learners_in_use * _cost(config)
    paying = math.sqrt(work / EXAMPLES_IN_A_STEP)
    # On Ray, a thread that only just pays takes a core from an actor.
    return min(most, math.ceil(paying) if config.backend == "local" else max(1, round(paying)))


def larger_sizes(config: TrainConfig, busy: int) -> dict[str, int]:
    """Settings with work for more threads, if only `busy` have any. Steps per iteration stay."""
    games, batch = config.selfplay.games, config.learner.batch_size
    most_games = min(MOST_EXAMPLES, MAX_TREE_NODES // config.selfplay.simulations)
    factor = min(LARGER, LARGE_BATCH // batch, most_games // games)
    if factor < 2 or busy >= config.threads or (config.backend, config.device) != ("local", "cpu"):
        return {}
    return {"selfplay.games": factor * games, "learner.batch_size": factor * batch}


def _cost(config: TrainConfig) -> float:
    """Of the network, beside a default one."""
    network, kind = config.network, KINDS.get(config.network.kind)
    weights = network.blocks * network.width**2 / DEFAULT_WEIGHTS
    return max(1, weights * (1 if kind and kind.is_dense else CONVOLUTION_COST))
