"""How many threads can share an iteration's games, and its batches.

Each share costs some time under Python's lock, whatever its size. So n threads gain over fewer only
if the whole is about n² times that cost. This follows from the settings, so that runs repeat.
"""

import math
from typing import NamedTuple

from ...agents.networks.config import DENSE_KINDS
from ..config import MAX_TREE_NODES, MOST_EXAMPLES, TrainConfig

# With a default network: the work that takes as long as one share holds the lock.
EVALUATIONS_IN_A_MOVE = 600
EXAMPLES_IN_A_STEP = 128

AMPLE_SHARE = 12  # Times that work: the lock is then held for about 8% of the time.
ALWAYS_PLAYING = 4  # Since opponents may be slow.
DEFAULT_WEIGHTS = 3 * 128**2
CONVOLUTION_COST = 100  # Roughly, beside a dense layer of its width. A user's network may be one.


class Sharing(NamedTuple):
    playing: int
    learning: int
    advice: dict[str, int]
    """Settings with which the other threads would have enough to do."""


def share_out(config: TrainConfig, evaluations: int, playing: int, learning: int) -> Sharing:
    """For moves of so many `evaluations`, and an algorithm that could use so many threads."""
    network, games, batch = config.network, config.selfplay.games, config.learner.batch_size
    is_dense = network.kind in DENSE_KINDS
    cost = max(
        1,
        network.blocks * network.width**2 / DEFAULT_WEIGHTS * (1 if is_dense else CONVOLUTION_COST),
    )
    least_games = EVALUATIONS_IN_A_MOVE / cost / evaluations
    least_batch = EXAMPLES_IN_A_STEP / cost * config.learners_in_use
    players = min(games, max(ALWAYS_PLAYING, math.ceil(math.sqrt(games / least_games))))
    learners = math.sqrt(batch / least_batch)
    # On Ray, a thread that only just pays takes a core from an actor.
    learners = math.ceil(learners) if config.backend == "local" else max(1, round(learners))

    advice = {}
    most_games = min(MOST_EXAMPLES, MAX_TREE_NODES // config.selfplay.simulations)
    if config.backend == "local" and games < (more := _ample(least_games, playing, most_games)):
        advice["selfplay.games"] = more
    if config.device == "cpu" and batch < (more := _ample(least_batch, learning, MOST_EXAMPLES)):
        advice["learner.batch_size"] = more
    return Sharing(min(config.threads, players), min(learning, learners), advice)


def _ample(least: float, threads: int, most: int) -> int:
    """A power of two, with which threads seldom wait for the lock. Two never wait for long."""
    share = least * max(AMPLE_SHARE, 1.5 * threads)
    return min(most, 2 ** math.ceil(math.log2(threads * max(1, share)))) if threads > 2 else 0
