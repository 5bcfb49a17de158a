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


class Continuation(NamedTuple):
    """What the search expects after one move."""

    moves: list[int]
    """The principal variation, which begins with that move."""
    share: float
    """The mover's expected share of the win."""


class Analysis(NamedTuple):
    """A network's view of one position."""

    policy: np.ndarray
    """(actions,): the network's probability for each move."""
    visits: np.ndarray
    """(actions,): how the search spent its simulations. It stops early on a proof."""
    best: int
    """The move that the agent plays."""
    shares: np.ndarray
    """(seats,): each seat's expected share of the win."""
    lines: dict[int, Continuation]
    """What follows each move that the search visited."""


def analyse(
    network: Network, position: Positions, simulations: int, streams: np.ndarray | None = None
) -> Analysis:
    """Analyse one unfinished position, by a search unless `simulations` is 0."""
    game = position.game
    agent = NetworkAgent("", network)
    if streams is None:
        streams = make_streams(0, 1)
    policies, values = agent.predict(position.observations())

    lines = {}
    if simulations:
        search = Search(game, simulations, threads=1, batch_size=1)
        found = search.run(network, position, streams=streams)
        best = found.actions[0]
        visits = found.visits[0]
        values = found.values
        for line in search._lines():
            share = share_for(line.values[position.players[0]], game.sides)
            lines[line.moves[0]] = Continuation(line.moves, float(share))
    else:
        best = agent.act_on(position, streams)[0]
        visits = np.zeros(game.actions, int)

    shares = share_for(position.seat_order(values)[0], game.sides).clip(0, 1)
    return Analysis(policy=policies[0], visits=visits, best=int(best), shares=shares, lines=lines)


def expected_shares(network: Network, positions: Positions) -> np.ndarray:
    """Return each seat's share of the win (positions, seats), by the result or else the network."""
    values = positions.rewards()
    is_unfinished = ~positions.over
    if is_unfinished.any():
        unfinished = positions[is_unfinished]
        with one_torch_thread():
            _, movers_first = network.evaluate(unfinished)
        values[is_unfinished] = unfinished.seat_order(movers_first)
    return share_for(values, positions.game.sides).clip(0, 1)
