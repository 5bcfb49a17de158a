"""Connect Four: its rules, its networks' features, and how it is shown."""

from .game import ConnectFour

__all__ = ["ConnectFour"]
