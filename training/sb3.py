"""A Stable-Baselines3 `VecEnv` on the batch engine. It needs `stable-baselines3` installed."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from ..agents import GymVectorEnv
from ..envs import Game

__all__ = ["SB3VecEnv"]

_FIXED_OPTIONS = ("game", "seat", "partner", "first_player", "reward", "autoreset_mode", "mixed")


class SB3VecEnv(VecEnv):
    """Takes a game's name, and the options of `gymnasium.make_vec`.

    All games share one environment, so attributes and `set_opponent` hold for all of them.
    """

    def __init__(self, game: Game | str, num_envs: int, **options: Any) -> None:
        same_step: dict[str, Any] = {"autoreset_mode": "same_step"}
        self._env = env = GymVectorEnv(game, num_envs, **same_step | options)
        if env.autoreset_mode != gymnasium.vector.AutoresetMode.SAME_STEP:
            raise ValueError(
                "Stable-Baselines3 restarts in the same step: leave out autoreset_mode"
            )
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)
        self._actions: Any = None

    def reset(self) -> np.ndarray:
        seeds, options = self._seeds, self._options
        self._reset_seeds()
        self._reset_options()
        if any(each != options[0] for each in options):
            raise ValueError("set_options() must give every game the same options")
        observations, infos = self._env.reset(seed=seeds, options=options[0])
        self.reset_infos = self._split(infos, range(self.num_envs))
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        observations, rewards, terminated, _, stacked = self._env.step(self._actions)
        infos = self._split(stacked, range(self.num_envs))
        ended = np.flatnonzero(terminated).tolist()
        for index, final in zip(
            ended, self._split(stacked.get("final_info", {}), ended), strict=True
        ):
            self.reset_infos[index] = infos[index]
            infos[index] = final | {"terminal_observation": stacked["final_obs"][index]}
        for info in infos:
            info["TimeLimit.truncated"] = False
        return observations, rewards.astype(np.float32), terminated, infos

    def action_masks(self) -> np.ndarray:
        """`bool` (num_envs, actions): the learner's legal moves."""
        return self._env.action_masks()

    def set_opponent(self, opponent: Any, mixed: bool | None = None) -> None:
        """Choose the opponent, and if given `mixed`, for the games that start from now on."""
        self._env.set_opponent(opponent, mixed)

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        chosen = list(self._get_indices(indices))
        for_each = method_name in ("action_masks", "render")
        if not for_each:
            self._require_all(method_name, indices)
        result = getattr(self._env, method_name)(*arguments, **keywords)
        return [result[index] if for_each and result is not None else result for index in chosen]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        name = f"single_{attr_name}" if attr_name.endswith("_space") else attr_name
        return [getattr(self._env, name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._require_all(attr_name, indices)
        if attr_name in (*_FIXED_OPTIONS, *self._env.game.options):
            raise ValueError(f"{attr_name} is fixed when the environment is made")
        setattr(self._env, attr_name, value)

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[np.ndarray | None]:
        return self._env.render() if self.render_mode == "rgb_array" else [None] * self.num_envs

    def close(self) -> None:
        self._env.close()

    def _require_all(self, name: str, indices: VecEnvIndices) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise ValueError(f"{name} holds for all games at once: leave out indices")

    @staticmethod
    def _split(stacked: dict[str, Any], indices: Sequence[int]) -> list[dict[str, Any]]:
        keys = [key for key in stacked if not key.startswith(("_", "final_"))]
        return [{key: stacked[key][index] for key in keys} for index in indices]
