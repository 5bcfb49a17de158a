"""Finding a game by its name, or by the `python:module:factory` path of its code."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from ..core.checks import normalise, unknown
from ..core.import_paths import call_named, check_import_path, import_named, is_import_path
from .game import Game, check_definition

BUILT_IN_NAMES: set[str] = set()

_factories: dict[str, Callable[[], Game]] = {}
"""The function that makes each known game, by the game's name."""
_import_paths: dict[str, str] = {}
"""The `python:module:factory` of each game that became known in that way, by the game's name."""


class GameNotLoadedError(ValueError):
    """A file or a request names a game that this process does not know."""

    def __init__(self, message: str, name: str = "") -> None:
        super().__init__(message)
        self.name = name


def register_game(name: str, factory: Callable[[], Game]) -> None:
    """Make a game known to environments, agents, training and evaluation under `name`.

    A name of your own may be registered again, as when a notebook's cell is run a second time.
    """
    key = normalise(name)
    if key in BUILT_IN_NAMES:
        raise ValueError(f"{name!r} is already registered for a built-in game: choose another name")
    _factories[key] = factory
    _import_paths.pop(key, None)


def get_game(name: str | Game) -> Game:
    """Return the game with a name such as `four_by_four:teams` or `python:my_module:factory`.

    Once a game of your own has been named by its factory, its own name is known too.
    """
    if isinstance(name, Game):
        return check_definition(name)
    if is_import_path(name):
        return _import_game(check_import_path(name))
    if not is_known(name):
        raise unknown("game", name, _factories)
    return _make_game(name)


def known_game(name: str) -> Game:
    """Return the game that a file or a request names. Such a name never imports new code."""
    if is_known(name):
        return _make_game(name)
    if is_import_path(name) and name in _import_paths.values():
        return get_game(name)
    hint = "For a game of your own, name its code: --game python:MODULE:FACTORY"
    raise GameNotLoadedError(f"{unknown('game', name, _factories)}. {hint}", name)


def is_known(name: object) -> bool:
    """Return whether a game is registered under this name."""
    return isinstance(name, str) and normalise(name) in _factories


def game_names() -> list[str]:
    """Return every name that `get_game` accepts, besides those that start with `python:`."""
    return list(_factories)


def portable_name(game: Game) -> str:
    """Return the name by which another process can find the game."""
    return _import_paths.get(normalise(game.name), game.name)


def file_stem(game: Game) -> str:
    """Return what the game's shipped files are called. Options after a + make no difference."""
    return game.name.partition("+")[0].replace(":", "_")


def configure_game(name: str | Game, options: Mapping[str, Any], caller: Any) -> Game:
    """Return a game with some of its options set.

    Args:
        name: A game or its name.
        options: The keyword arguments that `caller` was given, and does not take itself.
        caller: The function or class that the user called. An error lists its options too.
    """
    game = get_game(name)
    for option in options:
        if option not in game.options:
            raise unknown("option", option, [*game.options, *_optional_parameters(caller)])
    return check_definition(game.with_options(**options))


def _optional_parameters(function: Callable[..., Any]) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [parameter.name for parameter in parameters if parameter.default is not parameter.empty]


def _make_game(name: str) -> Game:
    factory = _factories[normalise(name)]
    return check_definition(factory())


def _import_game(path: str) -> Game:
    """Return the game that `python:module:factory` makes, and register it under its own name."""
    factory = import_named(path)
    game = call_named(path)
    if not isinstance(game, Game):
        raise ValueError(f"{path} must return a Game, not {game!r}")
    check_definition(game)

    name = normalise(game.name)
    registered = None
    if name in _factories and name not in _import_paths:  # By `register_game`.
        registered = _factories[name]()

    if registered is None or _is_imported_again(type(game), type(registered)):
        _factories[name] = factory
    elif type(registered) is not type(game) or registered.rules != game.rules:
        raise ValueError(f"{path} gives a game named {name!r}, which is taken: rename it")

    if not type(game).__module__.startswith("fourfold."):
        _import_paths[name] = path
    return game


def _is_imported_again(new: type, old: type) -> bool:
    """Return whether two classes come from different imports of the same definition."""
    has_same_name = new.__module__ == old.__module__ and new.__qualname__ == old.__qualname__
    return has_same_name and new is not old
