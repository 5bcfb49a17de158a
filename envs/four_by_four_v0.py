"""4 par 4 as a PettingZoo environment."""

from typing import Any

from .interfaces.aec import BoardGameEnv
from .interfaces.parallel import ParallelBoardGameEnv

__all__ = ["env", "parallel_env", "raw_env"]


def env(**options: Any) -> BoardGameEnv:
    """Return the environment in which a masked action forfeits the game.

    Its options are `mode` (by default "duel"), `first_player` (a seat number, by default 0, or
    "random"), `reward` ("outcome", the default, or "points"), `one_point_per_move` and
    `render_mode`.
    """
    return BoardGameEnv("four_by_four", **options)


def raw_env(**options: Any) -> BoardGameEnv:
    """Return the environment in which a masked action raises `ValueError` and changes nothing."""
    return BoardGameEnv("four_by_four", forfeit=False, **options)


def parallel_env(**options: Any) -> ParallelBoardGameEnv:
    """Return `env` in PettingZoo's parallel API. Only the seat with `info["active"]` moves."""
    return ParallelBoardGameEnv("four_by_four", **options)
