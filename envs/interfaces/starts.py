"""The positions that an environment's games start from, and the options of `reset`."""

from typing import Any, NamedTuple

import numpy as np

from ...core.checks import check_seat, unknown
from ..game import Game
from ..positions import Positions


class Starts(NamedTuple):
    """The positions that a game may start from: one for each seat that may move first."""

    game: Game
    first_players: tuple[int, ...]
    moves: tuple[int, ...]  # The actions that have been played in each.
    states: np.ndarray  # (first players, state_size)

    @staticmethod
    def of(game: Game, first_player: int | str) -> "Starts":
        """Return the empty board with one seat to move, or with each seat for "random"."""
        chosen = check_seat("first_player", first_player, game.seats)
        seats = tuple(range(game.seats)) if chosen is None else (chosen,)
        states = np.concatenate([Positions.start(game, 1, seat).states for seat in seats])
        return Starts(game, first_players=seats, moves=(), states=states)

    def after(self, options: Any) -> "Starts":
        """Return these starts after the written moves in `options["moves"]`, if there are any.

        Any other option is the caller's to use or to refuse.
        """
        if options is None:
            return self
        if not isinstance(options, dict):
            raise ValueError(f"options must be a dict, not {options!r}")
        if options.get("moves") is None:
            return self

        positions = Positions(self.game, self.states.copy())
        moves = positions.play_written(options["moves"])
        if positions.over.any():
            raise ValueError("cannot start after these moves: they finish the game")
        return self._replace(moves=tuple(moves), states=positions.states)


def unknown_options(options: dict[str, Any]) -> list[ValueError]:
    """Return an error for each option of a reset other than `moves`."""
    return [unknown("reset option", name, ["moves"]) for name in options if name != "moves"]
