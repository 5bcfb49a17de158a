"""Self-play training and evaluation. Torch is imported only once training is asked for."""

import lazy_loader

# The names are in `__init__.pyi`. Each is imported when it is first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
