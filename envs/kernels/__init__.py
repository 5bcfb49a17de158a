"""Kernels that any game's compiled code shares: bits, random numbers, moves and outcomes."""
