"""Agents that learn nothing, to measure against. They keep their way of playing."""
