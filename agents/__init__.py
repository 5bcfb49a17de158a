"""Whatever picks a move: baselines, networks and search. Torch is imported only for a network."""

from typing import TYPE_CHECKING

from ..core.import_paths import allow_code, lazy_exports
from .base import Agent, AgentError, BatchAgent
from .gym_envs import GymEnv, GymVectorEnv
from .networks.config import NetworkConfig
from .registry import make_agent
from .solvers import make_solver

if TYPE_CHECKING:
    from .models import load_model, make_network, save_model
    from .networks.base import Network
    from .search.agent import NetworkAgent
    from .search.search import Found, Search

__all__ = [
    "Agent",
    "AgentError",
    "BatchAgent",
    "Found",
    "GymEnv",
    "GymVectorEnv",
    "Network",
    "NetworkAgent",
    "NetworkConfig",
    "Search",
    "allow_code",
    "allow_network",
    "load_model",
    "make_agent",
    "make_network",
    "make_solver",
    "save_model",
]


def allow_network(name: str) -> None:
    """Let this process load models whose network is `python:package.module:factory`."""
    allow_code(name)


__getattr__ = lazy_exports(
    __name__,
    {
        ".models": ["load_model", "make_network", "save_model"],
        ".networks.base": ["Network"],
        ".search.agent": ["NetworkAgent"],
        ".search.search": ["Found", "Search"],
    },
)
