"""Gumbel AlphaZero: self-play with search, and a replay buffer."""

from .algorithm import AlphaZero

__all__ = ["AlphaZero"]
