"""Connect Four as a PettingZoo environment."""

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


class _Board(list[int]):
    """It refuses changes, which would have no effect on the game. Its copies are plain lists."""

    def __setitem__(self, *_: Any) -> None:
        raise TypeError(_READ_ONLY)

    def __reduce__(self) -> Any:
        return list, (self.copy(),)


class raw_env(BoardGameEnv):
    """Like `env`, but a masked action raises `ValueError` and changes nothing.

    As in PettingZoo's `connect_four_v3`, it is a class, and has a `board`.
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
        return _Board(map(int, (self._board_seen_by(0) @ [1, 2]).ravel()))

    @board.setter
    def board(self, _: Any) -> None:
        raise AttributeError(_READ_ONLY)

    @property
    def env(self) -> Any:
        raise AttributeError("this env has no wrappers: use it, or its `unwrapped`, as it is")

    def check_for_winner(self) -> bool:
        return bool(Positions(self.game, self._state[None]).rewards().any())

    def render(self) -> Any:
        frame = super().render()
        if self.screen_scaling and isinstance(frame, np.ndarray):
            size = 99 * self.screen_scaling, 86 * self.screen_scaling
            return np.array(ImageOps.pad(Image.fromarray(frame), size, color=PAPER))
        return frame

    def _legal_moves(self) -> list[int]:
        return [column for column, top in enumerate(self.board[: self.game.actions]) if not top]


def env(**options: Any) -> raw_env:
    """The environment in which a masked action forfeits the game.

    Options are `first_player` (a seat number, default 0, or "random") and `render_mode`.
    """
    options.setdefault("forfeit", True)
    return raw_env(**options)


def parallel_env(**options: Any) -> ParallelBoardGameEnv:
    """`env` in the parallel API. Only the seat with `info["active"]` moves."""
    return ParallelBoardGameEnv("connect_four", **options)
