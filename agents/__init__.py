"""Whatever picks a move: baselines, and networks with or without search."""

from .base import Agent, AgentError, BatchAgent
from .gym_envs import GymEnv, GymVectorEnv
from .networks.trust import allow_network
from .registry import make_agent
from .solvers import make_solver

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
