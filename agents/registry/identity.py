"""Telling whether two agents are the same one, whatever they are called."""

from typing import Any

from ..base import Agent, BatchAgent
from ..baselines.minimax import MinimaxAgent
from ..player import name_of
from .factory import is_module


def digest_of(agent: Agent) -> str | None:
    """Return the digest of the agent's present weights, or None if it is not a network."""
    network: Any = getattr(agent, "network", None) if isinstance(agent, BatchAgent) else None
    if not is_module(network):
        return None
    from ..networks.model_file import Model

    return Model.of(network).digest


def identity_of(agent: Agent) -> str:
    """Return a string that is the same for an agent under any of its names.

    A network has the same identity with and without search.
    """
    if isinstance(agent, MinimaxAgent) and agent.depth:
        # With two sides, a paranoid search is plain minimax.
        family = "paranoid" if agent.paranoid and agent.game.sides > 2 else "minimax"
        return f"{family}:{agent.depth}"
    return digest_of(agent) or name_of(agent)
