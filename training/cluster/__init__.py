"""Joining a Ray cluster. This needs the `ray` extra.

A cluster is sent the user's code, and its replies are unpickled. A stored run may come from anyone,
so an address that it names is joined only once the user has named it too.
"""

import os

from ...core.import_paths import require_extra

_allowed_addresses: set[str | None] = set()


def allow_address(address: str | None) -> None:
    """Let the runs that this process resumes join the cluster at `address`."""
    _allowed_addresses.add(address)


def is_allowed_address(address: str | None) -> bool:
    """Return whether the user has named this address in this process. None is a local Ray."""
    return address is None or address in _allowed_addresses


def prepare_ray(address: str | None) -> None:
    """Set Ray's environment, which it reads as it is imported. Call this first."""
    require_extra("ray", "ray")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if address is None:
        # Despite its name, this keeps a Ray for one machine to loopback on Linux too.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
