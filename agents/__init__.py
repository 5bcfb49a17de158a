"""Whatever picks a move: baselines, and networks with or without search."""

from .base import Agent, BatchAgent
from .registry import make_agent

__all__ = ["Agent", "BatchAgent", "make_agent"]
