"""A model may come from anyone, so the code that it names runs only if the user has allowed it."""

from ...core.import_paths import check_import_path, is_import_path

_allowed: set[str] = set()


def allow_network(name: str) -> None:
    """Let this process load models whose network is `python:package.module:factory`."""
    _allowed.add(check_import_path(name))


def allowed_networks() -> list[str]:
    """To pass on to the processes that work for this one."""
    return sorted(_allowed)


def require_allowed(name: str, model: object) -> None:
    if is_import_path(name) and name not in _allowed:
        raise ValueError(
            f"loading {model} would run the code of {name}. If you trust it, pass "
            f"--allow-network {name}, or call fourfold.agents.allow_network"
        )
