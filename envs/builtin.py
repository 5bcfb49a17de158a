"""The names and environment ids of the games that come with Fourfold."""

from functools import partial

import pettingzoo

from .connect_four import ConnectFour
from .four_by_four import MODES, FourByFour
from .registry import register_game


def register_builtin_games() -> None:
    register_game("connect_four", ConnectFour)
    for suffix, one_point in (("", False), ("+one_point_per_move", True)):
        register_game(f"four_by_four{suffix}", partial(FourByFour, "duel", one_point))
        for mode in MODES:
            register_game(f"four_by_four:{mode}{suffix}", partial(FourByFour, mode, one_point))

    for name in ("connect_four", "four_by_four"):
        pettingzoo.register("aec", f"fourfold/{name}-v0", f"fourfold.envs.{name}_v0:env")
