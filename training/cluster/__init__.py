"""Self-play and experiments on Ray. Its modules need the `ray` extra."""

import importlib.util


def require_ray() -> None:
    if importlib.util.find_spec("ray") is None:
        raise ValueError("backend=ray needs Ray: pip install 'fourfold[ray]'")
