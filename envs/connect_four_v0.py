"""Connect Four as a PettingZoo environment, which can stand in for its `connect_four_v3`."""

from typing import Any

import numpy as np
from PIL import Image, ImageOps

from ..core.checks import check_integer
from .canvas import PAPER
from .interfaces.aec import BoardGameEnv
from .interfaces.parallel import ParallelBoardGameEnv
from .positions import Positions

__all__ = ["env", "parallel_env", "raw_env"]

_READ_ONLY = (
    'the board cannot be assigned to: use reset(options={"moves": "4453"}), or copy the env'
)


class _ReadOnlyBoard(list[int]):
    """A list that refuses changes, which would not affect the game. Its copies are plain lists."""

    def __setitem__(self, *_: Any) -> None:
        raise TypeError(_READ_ONLY)

    def __reduce__(self) -> Any:
        return list, (self.copy(),)


class raw_env(BoardGameEnv):
    """The environment in which a masked action raises `ValueError` and changes nothing.

    As in PettingZoo's `connect_four_v3`, it is a class, and has a `board`. With `screen_scaling`,
    its pictures have the size that they have there.
    """

    def __init__(
        self, render_mode: str | None = None, screen_scaling: int | None = None, **options: Any
    ) -> None:
        options.setdefault("forfeit", False)
        super().__init__("connect_four", render_mode=render_mode, **options)
        self.agents = self.possible_agents.copy()
        if screen_scaling is not None:
            screen_scaling = check_integer("screen_scaling", screen_scaling, 1, 50)
        self.screen_scaling = screen_scaling

    @property
    def board(self) -> list[int]:
        """The cells by rows from the top: 0 if free, 1 for `player_0` and 2 for `player_1`."""
        cells = self._board_seen_by(0) @ [1, 2]
        return _ReadOnlyBoard(int(token) for token in cells.ravel())

    @board.setter
    def board(self, _: Any) -> None:
        raise AttributeError(_READ_ONLY)

    @property
    def env(self) -> Any:
        """An error that helps code which expects to find PettingZoo's wrappers around the env."""
        raise AttributeError("this env has no wrappers: use it, or its `unwrapped`, as it is")

    def check_for_winner(self) -> bool:
        """Return whether either player has a line of four."""
        position = Positions(self.game, self._state[None])
        return bool(position.rewards().any())

    def render(self) -> Any:
        """Render as `BoardGameEnv` does, and fit a picture to the size of `screen_scaling`."""
        frame = super().render()
        if self.screen_scaling and isinstance(frame, np.ndarray):
            size = (99 * self.screen_scaling, 86 * self.screen_scaling)
            return np.array(ImageOps.pad(Image.fromarray(frame), size, color=PAPER))
        return frame

    def _legal_moves(self) -> list[int]:
        """Return the columns that are not full. Subclasses of PettingZoo's env often call this."""
        top_row = self.board[: self.game.actions]
        return [column for column, token in enumerate(top_row) if not token]


def env(**options: Any) -> raw_env:
    """Return the environment in which a masked action forfeits the game.

    Its options are `first_player` (a seat number, by default 0, or "random") and `render_mode`.
    """
    options.setdefault("forfeit", True)
    return raw_env(**options)


def parallel_env(**options: Any) -> ParallelBoardGameEnv:
    """Return `env` in PettingZoo's parallel API. Only the seat with `info["active"]` moves."""
    return ParallelBoardGameEnv("connect_four", **options)
