"""The names and environment ids of the games that come with Fourfold."""

from functools import partial

import gymnasium
import pettingzoo

from .connect_four import ConnectFour
from .four_by_four import MODES, FourByFour
from .registry import BUILT_IN_NAMES, game_names, register_game


def register_builtin_games() -> None:
    """Make the built-in games known by name, here and to Gymnasium and PettingZoo."""
    register_game("connect_four", ConnectFour)
    for suffix, one_point in (("", False), ("+one_point_per_move", True)):
        register_game(f"four_by_four{suffix}", partial(FourByFour, "duel", one_point))
        for mode in MODES:
            register_game(f"four_by_four:{mode}{suffix}", partial(FourByFour, mode, one_point))
    BUILT_IN_NAMES.update(game_names())

    _register_ids("connect_four", gymnasium_name="ConnectFour")
    _register_ids("four_by_four", gymnasium_name="FourByFour")


def _register_ids(name: str, gymnasium_name: str) -> None:
    module = f"fourfold.envs.{name}_v0"
    pettingzoo.register("aec", f"fourfold/{name}-v0", f"{module}:env")
    pettingzoo.register("parallel", f"fourfold/{name}-v0", f"{module}:parallel_env")
    gymnasium.register(
        f"fourfold/{gymnasium_name}-v0",
        # These need agents. As strings, they are imported only when an env is made.
        entry_point="fourfold.agents.gym_envs:GymEnv",
        vector_entry_point="fourfold.agents.gym_envs:GymVectorEnv",
        kwargs={"game": name},
        # A wrapper would hide action_masks() and set_opponent().
        order_enforce=False,
        disable_env_checker=True,
    )
