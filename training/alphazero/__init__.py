"""Gumbel AlphaZero: self-play with search, and a replay buffer."""

from .algorithm import AlphaZero, Batch, Examples, loss
from .selfplay import FinishedGames

__all__ = ["AlphaZero", "Batch", "Examples", "FinishedGames", "loss"]
