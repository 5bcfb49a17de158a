"""Positions outside the tree, in which the network should go on playing as it does."""

import numpy as np

from fourfold.agents.networks.base import Network
from fourfold.envs import Positions

from .outputs import BATCH_SIZE, logit_gaps, on_every_core, wins_at_once

BATCHES_OF_GAMES = 20


def bystanders(network: Network, seed: int) -> Positions:
    """Return both players' positions from games that mix the network's moves with random ones.

    Each game has its own share of random moves, from none to all.
    """
    evaluate = on_every_core(network)
    random = np.random.default_rng(seed)
    found = []
    for _ in range(BATCHES_OF_GAMES):
        positions = Positions.start(network.game, BATCH_SIZE)
        random_shares = random.random(BATCH_SIZE)
        while len(positions):
            found.append(positions[~wins_at_once(positions)])
            best_moves = logit_gaps(evaluate, positions).argmin(axis=1)
            is_random = random.random(len(positions)) < random_shares
            positions.play(np.where(is_random, positions.random_moves(random), best_moves))

            goes_on = ~positions.over
            positions = positions[goes_on]
            random_shares = random_shares[goes_on]
    return Positions.concatenate(found)
