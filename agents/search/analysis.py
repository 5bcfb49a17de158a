"""What a network thinks of a position, in terms that people can read."""

from typing import NamedTuple

import numpy as np

from ...envs import Positions
from ...envs.kernels.outcomes import share_for
from ...envs.kernels.randomness import make_streams
from ..networks.base import Network
from ..networks.devices import one_torch_thread
from .agent import NetworkAgent
from .search import Search


class Analysis(NamedTuple):
    policy: np.ndarray
    """(actions,): the network's probability for each move."""
    visits: np.ndarray
    """(actions,): how the search spent its simulations. It stops early on a proof."""
    best: int
    """The move that the agent plays."""
    shares: np.ndarray
    """(seats,): each seat's expected share of the win."""
    lines: dict[int, tuple[list[int], float]]
    """By searched move: the line expected, which starts with it, and the mover's share."""


def analyse(
    network: Network, position: Positions, simulations: int, streams: np.ndarray | None = None
) -> Analysis:
    """What the network thinks of one unfinished position, with that much search or with none."""
    game, agent = position.game, NetworkAgent("", network)
    streams = make_streams(0, 1) if streams is None else streams
    (policy,), values = agent.predict(position.observations())
    visits, lines = np.zeros(game.actions, int), {}
    if simulations:
        search = Search(game, simulations, threads=1, batch_size=1)
        found = search.run(network, position, streams=streams)
        (best,), (visits,), values = found.actions, found.visits, found.values
        for line, by_seat in search._lines():
            lines[line[0]] = line, float(share_for(by_seat[position.players[0]], game.sides))
    else:
        (best,) = agent.act_on(position, streams)
    shares = share_for(position.seat_order(values)[0], game.sides).clip(0, 1)
    return Analysis(policy, visits, int(best), shares, lines)


def expected_shares(network: Network, positions: Positions) -> np.ndarray:
    """(positions, seats): each seat's share of the win, by the network or by the game's result."""
    values, going = positions.rewards(), ~positions.over
    if going.any():
        with one_torch_thread():
            movers_first = network.evaluate(positions[going])[1]
        values[going] = positions[going].seat_order(movers_first)
    return share_for(values, positions.game.sides).clip(0, 1)
