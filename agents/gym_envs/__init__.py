"""The Gymnasium environments: the caller plays one seat, and agents play the rest."""

from .env import GymEnv, GymVectorEnv

__all__ = ["GymEnv", "GymVectorEnv"]
