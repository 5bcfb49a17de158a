"""Finding positions whose result is close, which is where nearly all of a network's mistakes are.

The games are played without search, and mostly at random. The less sure the network is of a
position's result, the likelier that position is to be kept.
"""

import numpy as np

from fourfold.agents.networks.base import Evaluate
from fourfold.agents.search.sampling import draw_moves
from fourfold.envs import Game, Positions
from fourfold.envs.kernels.randomness import as_streams
from fourfold.training.selfplay.quiet_moves import wander

LONGEST_OPENING = 64  # It is above the length of a game, so that some games are all random.
LOPSIDED_SHARE = 0.2  # In these games, one player soon plays well and the other never does.

# The chance of keeping a position is interpolated from its value for the mover.
VALUES = (-1.0, -0.9, -0.6, 0.9, 0.98, 1.0)
CHANCES = (0.03, 0.2, 1.0, 1.0, 0.25, 0.06)


def close_positions(
    game: Game, evaluate: Evaluate, games: int, random: np.random.Generator
) -> Positions:
    """Play some games, and return different positions of theirs that are worth a search."""
    positions = Positions.start(game, games)
    streams = as_streams(random, games)
    wanders_until = _opening_lengths(game, games, random)
    scratch = np.empty(game.state_size, np.int64)

    found = []
    for moves_played in range(game.max_moves):
        logits, values = evaluate(positions)
        is_kept = random.random(len(positions)) < np.interp(values[:, 0], VALUES, CHANCES)
        found.append(np.unique(positions.states[is_kept], axis=0))

        actions, _ = draw_moves(logits, positions.masks(), streams)
        is_wandering = moves_played < wanders_until[:, moves_played % game.seats]
        wander(game.rules, positions.states, streams, is_wandering, actions, scratch)
        positions.play(actions)

        goes_on = ~positions.over
        positions = positions[goes_on]
        streams = streams[goes_on]
        wanders_until = wanders_until[goes_on]
    return Positions(game, np.concatenate(found))


def _opening_lengths(game: Game, games: int, random: np.random.Generator) -> np.ndarray:
    """Return (games, seats): for how many of a game's moves each seat plays quiet random ones."""
    lengths = random.integers(LONGEST_OPENING, size=(games, 1)).repeat(game.seats, axis=1)
    lopsided = np.flatnonzero(random.random(games) < LOPSIDED_SHARE)
    lengths[lopsided] //= 4
    lengths[lopsided, random.integers(game.seats, size=len(lopsided))] = game.max_moves
    return lengths
