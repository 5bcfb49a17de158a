"""What a network thinks of a position, in terms that people can read."""

from typing import NamedTuple

import numpy as np

from ...envs import Positions
from ...envs.kernels.outcomes import share_for
from ...envs.kernels.randomness import make_streams
from ..networks.base import Network
from ..networks.devices import one_torch_thread
from .agent import NetworkAgent


class Insight(NamedTuple):
    policy: np.ndarray
    """(actions,): the network's probability for each move."""
    visits: np.ndarray
    """(actions,): how the search spent its simulations. It stops early on a proof."""
    best: int
    """The search's choice."""
    shares: np.ndarray
    """(seats,): each seat's expected share of the win, by the search."""


def look_into(network: Network, position: Positions, simulations: int) -> Insight:
    """For one unfinished position."""
    agent = NetworkAgent("", network, 0, simulations)
    policy = agent.predict(position.observations())[0][0]
    found = agent.search(position, position.masks(), make_streams(0, 1))
    shares = share_for(position.seat_order(found.values)[0], position.game.sides).clip(0, 1)
    return Insight(policy, found.visits[0], int(found.actions[0]), shares)


def expected_shares(network: Network, positions: Positions) -> np.ndarray:
    """(positions, seats): each seat's share of the win, by the network or by the game's result."""
    values, going = positions.rewards(), ~positions.over
    if going.any():
        with one_torch_thread():
            movers_first = network.evaluate(positions[going])[1]
        values[going] = positions[going].seat_order(movers_first)
    return share_for(values, positions.game.sides).clip(0, 1)
