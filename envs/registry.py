"""Games by name."""

from collections.abc import Callable

from .checks import normalise, unknown
from .game import Game

_factories: dict[str, Callable[[], Game]] = {}


def register_game(name: str, factory: Callable[[], Game]) -> None:
    """Make a game known to environments, agents, training and evaluation under `name`."""
    if normalise(name) in _factories:
        raise ValueError(f"a game named {name!r} is already registered")
    _factories[normalise(name)] = factory


def get_game(name: str | Game) -> Game:
    """The game called `name`, such as `connect_four` or `four_by_four:teams`."""
    if isinstance(name, Game):
        return name
    if not isinstance(name, str) or normalise(name) not in _factories:
        raise unknown("game", name, _factories)
    return _factories[normalise(name)]()


def game_names() -> list[str]:
    """Every name that `get_game` accepts."""
    return list(_factories)
