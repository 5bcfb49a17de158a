"""A Stable-Baselines3 `VecEnv` for Fourfold's games. It needs `stable-baselines3` installed."""

from collections.abc import Iterable, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from ..agents import GymVectorEnv
from ..envs import Game

__all__ = ["SB3VecEnv"]

Info = dict[str, Any]

_FIXED_OPTIONS = ("game", "seat", "partner", "first_player", "reward", "autoreset_mode", "mixed")
_METHODS_WITH_A_RESULT_PER_GAME = ("action_masks", "render")


class SB3VecEnv(VecEnv):
    """A `VecEnv` that plays many games in one batch. It takes the options of `GymVectorEnv`.

    All games share one environment, so its attributes and `set_opponent` hold for all of them.
    """

    def __init__(self, game: Game | str, num_envs: int, **options: Any) -> None:
        options.setdefault("autoreset_mode", AutoresetMode.SAME_STEP)
        env = GymVectorEnv(game, num_envs, **options)
        if env.autoreset_mode != AutoresetMode.SAME_STEP:
            raise ValueError(
                "Stable-Baselines3 restarts games in the same step: leave out autoreset_mode"
            )

        self._env = env
        self._actions: Any = None
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)

    def reset(self) -> np.ndarray:
        """Start all games, with what was last given to `seed` and `set_options`."""
        seeds = self._seeds
        options_by_game = self._options
        self._reset_seeds()
        self._reset_options()
        if any(options != options_by_game[0] for options in options_by_game):
            raise ValueError("set_options() must give every game the same options")

        observations, stacked_infos = self._env.reset(seed=seeds, options=options_by_game[0])
        self.reset_infos = _unstack(stacked_infos, range(self.num_envs))
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        """Keep the actions for `step_wait` to play."""
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[Info]]:
        """Play the actions and the replies, and restart the games that end."""
        observations, rewards, terminated, _, stacked_infos = self._env.step(self._actions)
        infos = _unstack(stacked_infos, range(self.num_envs))

        # For a game that has ended, SB3 wants its last info here, and the new game's set aside.
        ended = np.flatnonzero(terminated).tolist()
        final_infos = _unstack(stacked_infos.get("final_info", {}), ended)
        for game, final_info in zip(ended, final_infos, strict=True):
            self.reset_infos[game] = infos[game]
            infos[game] = final_info | {"terminal_observation": stacked_infos["final_obs"][game]}

        for info in infos:
            info["TimeLimit.truncated"] = False
        return observations, rewards.astype(np.float32), terminated, infos

    def action_masks(self) -> np.ndarray:
        """Return the learner's legal moves, as `bool` of shape (num_envs, actions)."""
        return self._env.action_masks()

    def set_opponent(self, opponent: Any, mixed: bool | None = None) -> None:
        """Choose the opponent, and `mixed` if it is given, for the games that start from now on."""
        self._env.set_opponent(opponent, mixed)

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        """Call a method of the shared environment once, and return a result for each game."""
        is_per_game = method_name in _METHODS_WITH_A_RESULT_PER_GAME
        if not is_per_game:
            self._require_all_games(method_name, indices)

        result = getattr(self._env, method_name)(*arguments, **keywords)
        if is_per_game and result is not None:
            return [result[game] for game in self._get_indices(indices)]
        return [result for _ in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Return an attribute of the shared environment, once for each game."""
        name = f"single_{attr_name}" if attr_name.endswith("_space") else attr_name
        return [getattr(self._env, name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set an attribute of the shared environment, such as `opponent`."""
        self._require_all_games(attr_name, indices)
        if attr_name in (*_FIXED_OPTIONS, *self._env.game.options):
            raise ValueError(f"{attr_name} is fixed when the environment is made")
        setattr(self._env, attr_name, value)

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        """Return False for each game, since there are no single environments to wrap."""
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[np.ndarray | None]:
        """Return a picture of each game, or None for each if `render_mode` is not "rgb_array"."""
        return self._env.render() if self.render_mode == "rgb_array" else [None] * self.num_envs

    def close(self) -> None:
        """Close the window, if there is one."""
        self._env.close()

    def _require_all_games(self, name: str, indices: VecEnvIndices) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise ValueError(f"{name} holds for all games at once: leave out indices")


def _unstack(stacked_infos: Info, games: Iterable[int]) -> list[Info]:
    """Turn Gymnasium's dict of arrays into SB3's list, with a dict for each of `games`."""
    keys = [key for key in stacked_infos if not key.startswith(("_", "final_"))]
    return [{key: stacked_infos[key][game] for key in keys} for game in games]
