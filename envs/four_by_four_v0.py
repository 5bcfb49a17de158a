"""4 par 4 as a PettingZoo environment."""

from typing import Any

from .aec import BoardGameEnv
from .checks import check_options
from .four_by_four import FourByFour

__all__ = ["env", "raw_env"]


def env(**options: Any) -> BoardGameEnv:
    """The environment in which a masked action forfeits the game.

    Options are `mode` (default "duel"), `first_player` (a seat number, default 0, or "random"),
    `reward` ("outcome", the default, or "points"), `one_point_per_move` and `render_mode`.
    """
    return _make(True, **options)


def raw_env(**options: Any) -> BoardGameEnv:
    """Like `env`, but a masked action raises `ValueError` and changes nothing."""
    return _make(False, **options)


def _make(
    forfeit: bool,
    /,
    mode: str = "duel",
    first_player: int | str = 0,
    reward: str = "outcome",
    one_point_per_move: bool = False,
    render_mode: str | None = None,
    **others: Any,
) -> BoardGameEnv:
    check_options(others, ("mode", "first_player", "reward", "one_point_per_move", "render_mode"))
    game = FourByFour(mode, one_point_per_move)
    return BoardGameEnv(game, first_player, reward, render_mode, forfeit)
