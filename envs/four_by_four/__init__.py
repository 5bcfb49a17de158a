"""4 par 4."""

from .game import MODES, FourByFour

__all__ = ["MODES", "FourByFour"]
