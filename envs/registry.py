"""Games by name."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from ..core.checks import normalise, unknown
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


def configure_game(name: str | Game, options: Mapping[str, Any], caller: Any) -> Game:
    """The game with `options`, the keyword arguments that are not the function `caller`'s own."""
    game = get_game(name)
    for option in options.keys() - game.options:
        parameters = inspect.signature(caller).parameters.values()
        own = [each.name for each in parameters if each.default is not each.empty]
        raise unknown("option", option, [*game.options, *own])
    return game.with_options(**options)


def game_names() -> list[str]:
    """Every name that `get_game` accepts."""
    return list(_factories)


def file_stem(game: Game) -> str:
    """What the game's shipped files are called. Options after a + share the plain game's."""
    return game.name.partition("+")[0].replace(":", "_")
