"""Connect Four."""

from .game import ConnectFour

__all__ = ["ConnectFour"]
