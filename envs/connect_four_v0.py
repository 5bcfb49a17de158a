"""Connect Four as a PettingZoo environment."""

from typing import Any

from .faces.aec import BoardGameEnv
from .faces.parallel import ParallelBoardGameEnv

__all__ = ["env", "parallel_env", "raw_env"]


def env(**options: Any) -> BoardGameEnv:
    """The environment in which a masked action forfeits the game.

    Options are `first_player` (a seat number, default 0, or "random") and `render_mode`.
    """
    return BoardGameEnv("connect_four", **options)


def raw_env(**options: Any) -> BoardGameEnv:
    """Like `env`, but a masked action raises `ValueError` and changes nothing."""
    return BoardGameEnv("connect_four", forfeit=False, **options)


def parallel_env(**options: Any) -> ParallelBoardGameEnv:
    """`env` in the parallel API. Only the seat with `info["active"]` moves."""
    return ParallelBoardGameEnv("connect_four", **options)
