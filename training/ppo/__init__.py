"""Masked PPO: self-play without search, against a mix of opponents."""

from .algorithm import PPO

__all__ = ["PPO"]
