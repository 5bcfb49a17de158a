"""The Gymnasium environments, in which the learner plays one seat and agents play the rest."""

from .env import GymEnv, GymVectorEnv

__all__ = ["GymEnv", "GymVectorEnv"]
