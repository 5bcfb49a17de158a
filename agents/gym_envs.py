"""The Gymnasium environments, with opponents and partners that may be given by name."""

from typing import Any

from ..envs import Game
from ..envs.gym_env import SeatEnv, SeatVectorEnv
from ..envs.players import Agent
from .registry import as_agent


def _find_agent(agent: Any, game: Game) -> Agent:
    return as_agent(agent, game, seed=0)  # Once it plays, the environment's seed takes over.


class GymEnv(SeatEnv):
    """What `gymnasium.make` returns. Called directly, it serves any registered game."""

    find_agent = staticmethod(_find_agent)


class GymVectorEnv(SeatVectorEnv):
    """What `gymnasium.make_vec` returns. Called directly, it serves any registered game."""

    find_agent = staticmethod(_find_agent)
