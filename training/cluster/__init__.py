"""Joining a Ray cluster. This needs the `ray` extra."""

import os

from ...core.import_paths import require_extra


def prepare_ray(address: str | None) -> None:
    """Call this first: Ray reads its environment as it is imported."""
    require_extra("ray", "ray")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if address is None:
        # Despite its name, this keeps a Ray for one machine to loopback on Linux too.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
