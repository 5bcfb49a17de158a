"""What the recipe asks about many positions at once."""

import numpy as np

from fourfold.agents.networks.base import Evaluate, Network
from fourfold.core.threads import ThreadPool, available_cores
from fourfold.envs import Positions
from fourfold.envs.kernels import batches

BATCH_SIZE = 16_384
ILLEGAL_GAP = 1000.0


def on_every_core(network: Network) -> Evaluate:
    """Return a function that evaluates positions by the present weights, a shard on each core."""
    make_evaluator = network.evaluators()
    evaluators = [make_evaluator() for _ in range(available_cores())]
    cores = len(evaluators)

    def evaluate(positions: Positions) -> tuple[np.ndarray, np.ndarray]:
        shards = np.array_split(positions.states, cores)

        def evaluate_shard(core: int) -> tuple[np.ndarray, np.ndarray]:
            return evaluators[core](Positions(positions.game, shards[core]))

        with ThreadPool(cores) as pool:
            logits, values = zip(*pool.map(evaluate_shard, range(cores)), strict=True)
        return np.concatenate(logits), np.concatenate(values)

    return evaluate


def logit_gaps(evaluate: Evaluate, positions: Positions) -> np.ndarray:
    """Return (positions, actions): how far each move's logit is below that of the best move."""
    logits, _ = evaluate(positions)
    logits = np.where(positions.masks(), logits, -np.inf)
    gaps = logits.max(axis=1, keepdims=True) - logits
    return gaps.clip(max=ILLEGAL_GAP)


def wins_at_once(positions: Positions) -> np.ndarray:
    """Return `bool` (positions,): whether the mover can complete a line."""
    winning_moves = np.zeros((len(positions), 1), np.int64)
    batches.forcing_bits(positions.game.rules, positions.states, winning_moves)
    return winning_moves[:, 0] != 0
