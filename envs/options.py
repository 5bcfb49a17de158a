"""What all environments share: their options, their spaces and the way that games start."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from .checks import check_choice, check_seat
from .game import Game
from .positions import Positions

FORFEIT = -1.0  # What an illegal move pays its side. The others get 0.


class Starts(NamedTuple):
    """The positions that a game may start from: one for each seat that may move first."""

    game: Game
    first_players: tuple[int, ...]
    moves: tuple[int, ...]
    states: np.ndarray  # (first players, state_size)

    @staticmethod
    def of(game: Game, first_player: int | str) -> "Starts":
        seat = check_seat("first_player", first_player, game.seats)
        seats = tuple(range(game.seats)) if seat is None else (seat,)
        states = np.concatenate([Positions.start(game, 1, each).states for each in seats])
        return Starts(game, seats, (), states)

    def after(self, options: Any) -> "Starts":
        """These, after the written moves in the options of a reset. Other keys are ignored."""
        if options is not None and not isinstance(options, dict):
            raise ValueError(f"options must be a dict, not {options!r}")
        if options is None or options.get("moves") is None:
            return self
        positions = Positions(self.game, self.states.copy())
        moves = positions.play_written(options["moves"])
        if positions.over.any():
            raise ValueError("cannot start after these moves: they finish the game")
        return self._replace(moves=tuple(moves), states=positions.states)


def board_space(game: Game) -> spaces.Box:
    return spaces.Box(0, game.observation_high, game.observation_shape, np.int8)


def pays_points(game: Game, reward: str) -> bool:
    """Whether the `reward` option asks for points rather than the outcome."""
    valid = ("outcome", "points") if game.has_points else ("outcome",)
    return check_choice("reward", reward, valid) == "points"
