"""Agents, which pick moves: baselines, networks and search. Only a network imports torch."""

import lazy_loader

# The names are listed in `__init__.pyi`. Each is imported when it is first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
