from .base import Agent as Agent, AgentError as AgentError, BatchAgent as BatchAgent
from .gym_envs import GymEnv as GymEnv, GymVectorEnv as GymVectorEnv
from .models import load_model as load_model, make_network as make_network, save_model as save_model
from .networks.base import Network as Network
from .networks.config import NetworkConfig as NetworkConfig
from .registry import (
    allow_code as allow_code,
    allow_network as allow_network,
    make_agent as make_agent,
)
from .search.agent import NetworkAgent as NetworkAgent
from .search.search import Found as Found, Search as Search
from .solvers import make_solver as make_solver
