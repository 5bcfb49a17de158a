"""Connect Four as a PettingZoo environment."""

from typing import Any

from .aec import BoardGameEnv
from .checks import check_options
from .connect_four import ConnectFour

__all__ = ["env", "raw_env"]


def env(**options: Any) -> BoardGameEnv:
    """The environment in which a masked action forfeits the game.

    Options are `first_player` (a seat number, default 0, or "random") and `render_mode`.
    """
    return _make(True, **options)


def raw_env(**options: Any) -> BoardGameEnv:
    """Like `env`, but a masked action raises `ValueError` and changes nothing."""
    return _make(False, **options)


def _make(
    forfeit: bool, /, first_player: int | str = 0, render_mode: str | None = None, **others: Any
) -> BoardGameEnv:
    check_options(others, ("first_player", "render_mode"))
    return BoardGameEnv(ConnectFour(), first_player, "outcome", render_mode, forfeit)
