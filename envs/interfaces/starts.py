"""The way that an environment's games start."""

from typing import Any, NamedTuple

import numpy as np

from ...core.checks import check_seat, unknown
from ..game import Game
from ..positions import Positions


def unused_option(options: dict[str, Any] | None) -> ValueError | None:
    """Return an error that names an option of a reset other than `moves`, if there is one."""
    names = [name for name in options or {} if name != "moves"]
    return unknown("reset option", names[0], ["moves"]) if names else None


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
