"""4 par 4: its rules, its networks' features, and how it is shown."""

from .game import MODES, FourByFour

__all__ = ["MODES", "FourByFour"]
