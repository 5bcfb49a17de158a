"""Agents that learn nothing, to measure against. No release changes the moves that they make."""
