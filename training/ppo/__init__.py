"""Masked PPO: self-play without search, against a mix of opponents."""

from .algorithm import PPO
from .losses import Batch, loss

__all__ = ["PPO", "Batch", "loss"]
