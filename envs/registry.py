"""Games by name."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from ..core.checks import normalise, unknown
from ..core.import_paths import check_import_path, import_named, is_import_path
from .game import Game, check_sizes

BUILT_IN_NAMES: set[str] = set()

_factories: dict[str, Callable[[], Game]] = {}
_import_paths: dict[str, str] = {}
"""By name, for the games that became known by being named as `python:module:factory`."""


class GameNotLoadedError(ValueError):
    """A file or a request names a game that this process lacks."""

    def __init__(self, message: str, name: str = "") -> None:
        super().__init__(message)
        self.name = name


def register_game(name: str, factory: Callable[[], Game]) -> None:
    """Make a game known to environments, agents, training and evaluation under `name`.

    A name of your own may be registered anew, as when a notebook's cell is run again.
    """
    if (key := normalise(name)) in BUILT_IN_NAMES:
        raise ValueError(f"{name!r} is already registered for a built-in game: choose another name")
    _factories[key] = factory
    _import_paths.pop(key, None)


def get_game(name: str | Game) -> Game:
    """The game called `name`, such as `connect_four`, `four_by_four:teams` or `python:my:factory`.

    Once a game of your own has been named by its factory, its own name is known too.
    """
    if isinstance(name, Game):
        return check_sizes(name)
    if is_import_path(name):
        return _import_game(check_import_path(name))
    if not isinstance(name, str) or normalise(name) not in _factories:
        raise unknown("game", name, _factories)
    return check_sizes(_factories[normalise(name)]())


def known_game(name: str) -> Game:
    """`get_game` for a name from a file or a request, which must never make us import code."""
    if is_known(name):
        return check_sizes(_factories[normalise(name)]())
    if is_import_path(name) and name in _import_paths.values():
        return get_game(name)
    hint = "For a game of your own, name its code: --game python:MODULE:FACTORY"
    raise GameNotLoadedError(f"{unknown('game', name, _factories)}. {hint}", name)


def is_known(name: object) -> bool:
    return isinstance(name, str) and normalise(name) in _factories


def portable_name(game: Game) -> str:
    """The name by which another process can find the game."""
    return _import_paths.get(normalise(game.name), game.name)


def _import_game(path: str) -> Game:
    factory = import_named(path)
    if not isinstance(game := factory(), Game):
        raise ValueError(f"{path} must return a Game, not {game!r}")
    name = normalise(check_sizes(game).name)
    if name in _factories and name not in _import_paths:
        other = _factories[name]()
        is_imported_again = type(other) is not type(game) and _origin(other) == _origin(game)
        if is_imported_again:
            _factories[name] = factory
        elif other.rules != game.rules or type(other) is not type(game):
            raise ValueError(f"{path} gives a game named {name!r}, which is taken: rename it")
    else:
        _factories[name] = factory
    if not type(game).__module__.startswith("fourfold."):
        _import_paths[name] = path
    return game


def _origin(game: Game) -> tuple[str, str]:
    return type(game).__module__, type(game).__qualname__


def configure_game(name: str | Game, options: Mapping[str, Any], caller: Any) -> Game:
    """The game with `options`, the keyword arguments that are not the function `caller`'s own."""
    game = get_game(name)
    for option in options.keys() - game.options:
        parameters = inspect.signature(caller).parameters.values()
        own = [each.name for each in parameters if each.default is not each.empty]
        raise unknown("option", option, [*game.options, *own])
    return check_sizes(game.with_options(**options))


def game_names() -> list[str]:
    """Every name that `get_game` accepts, besides `python:` ones."""
    return list(_factories)


def file_stem(game: Game) -> str:
    """What the game's shipped files are called. Options after a + share the plain game's."""
    return game.name.partition("+")[0].replace(":", "_")
