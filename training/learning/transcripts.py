"""Whole games as a start and a byte or two for each move, which is how they cross a network."""

from typing import NamedTuple, Self

import numpy as np

from ...envs import Game, Positions


class Transcripts(NamedTuple):
    starts: np.ndarray  # (games, state_size): after the random opening.
    moves: np.ndarray  # (all moves,): game after game.
    lengths: np.ndarray  # (games,)

    @classmethod
    def of(cls, game: Game, starts: np.ndarray, moves: np.ndarray, lengths: np.ndarray) -> Self:
        small = np.min_scalar_type
        return cls(
            starts, moves.astype(small(game.actions - 1)), lengths.astype(small(game.max_moves))
        )

    def replay(self, game: Game) -> tuple[np.ndarray, np.ndarray]:
        """The state before each move (all moves, state_size), and the rewards (games, seats)."""
        lengths, positions = self.lengths.astype(np.int64), Positions(game, self.starts.copy())
        firsts, states = (
            np.cumsum(lengths) - lengths,
            np.empty((len(self.moves), game.state_size), np.int64),
        )
        for ply in range(lengths.max(initial=0)):
            going = np.flatnonzero(lengths > ply)
            rows, part = firsts[going] + ply, positions[going]
            states[rows] = part.states
            part.play(self.moves[rows])
            positions.states[going] = part.states
        return states, positions.rewards()
