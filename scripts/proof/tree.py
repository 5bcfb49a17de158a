"""The tree of every defence against a network that moves first, with or without search."""

from typing import NamedTuple

import numpy as np
from rich.progress import track

from fourfold.agents import Search
from fourfold.agents.networks.base import Network
from fourfold.envs import Positions
from fourfold.training.evaluation.refutations.refute import DEFAULT_MAX_POSITIONS
from fourfold.training.evaluation.refutations.walk import Choose, DefenceWalk

from .outputs import BATCH_SIZE, logit_gaps, on_every_core, wins_at_once

# Another processor rounds differently, so a walk without search follows every move that is this
# near the best.
CLOSE_CALL = 0.02


class Decisions(NamedTuple):
    """Positions in which the network chooses a move, and cannot win at once."""

    positions: Positions
    moves: np.ndarray
    """`bool` (positions, actions): the moves that it might make."""


class Tree(NamedTuple):
    """What a walk found."""

    simulations: int
    """How many the network had for each move, or 0 if it played without search."""
    turns: list[list[Decisions]]
    """The decisions at each of the network's turns, in batches."""
    games_not_won: int

    def positions(self) -> Positions:
        """Return the positions of all the decisions."""
        return Positions.concatenate(batch.positions for turn in self.turns for batch in turn)


def walk_tree(network: Network, simulations: int, starts: Positions) -> Tree:
    """Play every defence against a network that never misses a win in one move.

    The network is the first player, and has the move in each of `starts`.
    """
    game = network.game
    moves_of = _searched_moves(network, simulations) if simulations else _likeliest_moves(network)
    turns = []

    def choose(positions: Positions, streams: np.ndarray) -> np.ndarray:
        is_open = ~wins_at_once(positions)
        undecided = positions[is_open]
        moves = np.zeros((len(positions), game.actions), bool)
        moves[is_open] = moves_of(undecided, streams[is_open])
        turns[-1].append(Decisions(undecided, moves[is_open]))
        return moves

    walk = DefenceWalk(
        starts, choose, seed=0, max_positions=2 * DEFAULT_MAX_POSITIONS, batch_size=BATCH_SIZE
    )
    games_not_won = 0
    for _ in track(range(game.max_moves), "Walking", transient=True):
        if not len(walk.frontier):
            break
        if walk.frontier.players[0] == walk.seat:
            turns.append([])
        games_not_won += walk.advance().games
    return Tree(simulations, turns, games_not_won)


def _likeliest_moves(network: Network) -> Choose:
    """Return a function that marks the policy's best move, and any that is a close call."""
    evaluate = on_every_core(network)

    def choose(positions: Positions, _streams: np.ndarray) -> np.ndarray:
        return logit_gaps(evaluate, positions) <= CLOSE_CALL

    return choose


def _searched_moves(network: Network, simulations: int) -> Choose:
    """Return a function that marks the move that the network's agent makes with search."""
    search = Search(network.game, simulations)

    def choose(positions: Positions, streams: np.ndarray) -> np.ndarray:
        found = search.run(network, positions, streams=streams)
        return found.actions[:, None] == np.arange(network.game.actions)

    return choose
