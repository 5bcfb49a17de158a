"""Whatever picks a move: baselines, and networks with or without search."""

from ..envs.players import Agent, AgentError
from .base import BatchAgent
from .gym_envs import GymEnv, GymVectorEnv
from .registry import make_agent
from .solvers import make_solver
from .users_code import allow_network

__all__ = [
    "Agent",
    "AgentError",
    "BatchAgent",
    "GymEnv",
    "GymVectorEnv",
    "allow_network",
    "make_agent",
    "make_solver",
]
