"""How many threads can usefully share an iteration's games, and its minibatches.

Each thread's shard holds the GIL for some time, whatever its size. So n threads gain over fewer
only if the whole work is about n² times that cost. The counts follow from the settings, and not
from timings, so that runs repeat.
"""

import math

from ..agents.networks.config import KINDS
from .config import MAX_EXAMPLES, MAX_TREE_NODES, TrainConfig

# With a default network, this much work takes as long as one shard holds the GIL.
EVALUATIONS_IN_A_MOVE = 2000
EXAMPLES_IN_A_STEP = 250

FEWEST_PLAYING_THREADS = 3  # Opponents, and a game's features, may be slow whatever the network.
# A move without search has one evaluation, but less Python around it, so it counts as more.
EVALUATIONS_WITHOUT_SEARCH = 3
DEFAULT_NETWORK_WEIGHTS = 3 * 128**2
CONVOLUTION_COST = 100  # This is rough, and relative to a dense layer of the same width.

# The advice goes no further than learning has been measured.
LARGEST_ADVISED_FACTOR = 4
LARGEST_ADVISED_BATCH = 4096


def playing_threads(config: TrainConfig, simulations: int) -> int:
    """Return how many threads should play, for a policy that searches so many simulations."""
    games = config.selfplay.games
    work = games * (simulations or EVALUATIONS_WITHOUT_SEARCH) * _relative_cost(config)
    worthwhile = math.ceil(math.sqrt(work / EVALUATIONS_IN_A_MOVE))
    return min(config.threads, games, max(FEWEST_PLAYING_THREADS, worthwhile))


def learning_threads(config: TrainConfig, most: int) -> int:
    """Return how many threads should share a minibatch, up to `most`."""
    work = config.learner.batch_size / config.learners_in_use * _relative_cost(config)
    worthwhile = math.sqrt(work / EXAMPLES_IN_A_STEP)
    if config.backend == "local":
        return min(most, math.ceil(worthwhile))
    # On Ray, a thread that only just pays would take a core from an actor.
    return min(most, max(1, round(worthwhile)))


def larger_sizes(config: TrainConfig, busy_threads: int) -> dict[str, int]:
    """Return settings that give idle threads work, with as many steps in an iteration as before."""
    games = config.selfplay.games
    batch_size = config.learner.batch_size
    most_games = min(MAX_EXAMPLES, MAX_TREE_NODES // config.selfplay.simulations)
    factor = min(LARGEST_ADVISED_FACTOR, LARGEST_ADVISED_BATCH // batch_size, most_games // games)

    is_on_local_cpu = config.backend == "local" and config.device == "cpu"
    if factor < 2 or busy_threads >= config.threads or not is_on_local_cpu:
        return {}
    return {"selfplay.games": factor * games, "learner.batch_size": factor * batch_size}


def _relative_cost(config: TrainConfig) -> float:
    """Estimate the network's cost relative to a default one. A user's counts as convolutional."""
    network = config.network
    cost = network.blocks * network.width**2 / DEFAULT_NETWORK_WEIGHTS
    kind = KINDS.get(network.kind)
    if not (kind and kind.is_dense):
        cost *= CONVOLUTION_COST
    return max(1, cost)
