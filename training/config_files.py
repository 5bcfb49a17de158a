"""Configs from TOML: the game's shipped one, then a file, then overrides, each over the last."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import metadata, resources
from pathlib import Path
from typing import Any

import tomli_w

from ..agents.networks.config import NetworkConfig
from ..agents.registry import as_name, split_search
from ..core.checks import check_choice, check_format, check_integer, normalise, unknown
from ..core.import_paths import allow_code, check_import_path, is_import_path, split_text
from ..core.settings import Flat, checked, flatten, is_free, nest, parse_toml
from ..core.text_files import read_text
from ..envs import Game, game_names, get_game
from ..envs.registry import file_stem
from .config import ALPHAZERO, TrainConfig, rules_of
from .migrations.configs import upgrade_settings

CONFIG_VERSION = 2
MAX_CONFIG_BYTES = 1_000_000
DEFAULT_MINUTES = 5
BUDGETS = ("minutes", "iterations")
DEFAULT_ALGORITHM = "default_algorithm"  # It stands for `algorithm`, if no layer names one.
FORMER_RELEASES = ("0.1",)  # Each has a folder in `configs`, with those that have changed since.

_log = logging.getLogger("fourfold")
_former: ContextVar[Mapping[str, str] | None] = ContextVar("former", default=None)


def load_config(
    source: str | os.PathLike[str], overrides: Mapping[str, Any] | None = None
) -> TrainConfig:
    """The config for a game's name, a shipped config's name or a TOML file.

    The game may be a `python:` one. Keys of `overrides` may be dotted, as in
    `{"network.width": 128}`, or nested.
    """
    return build_config(read_source(source), flatten(overrides or {}), origin=str(source))


def build_config(*layers: Flat, origin: str) -> TrainConfig:
    """The config for settings that each go over the last, and all over the game's shipped ones."""
    given = {key: value for layer in layers for key, value in layer.items()}
    if "game" not in given:
        raise ValueError(f'{origin} names no game: add a line such as game = "{game_names()[0]}"')
    for name in named_code(given):
        allow_code(name)
    game = get_game(given["game"])
    network = NetworkConfig.default(game).model_dump()
    defaults = [flatten({"minutes": DEFAULT_MINUTES, "network": network})]
    stem, shipped = file_stem(game), _shipped_configs()
    defaults.append(_parse(shipped.get(stem, ""), stem))
    algorithm = str(
        given.get("algorithm", (defaults[-1] | given).get(DEFAULT_ALGORITHM, "alphazero"))
    )
    recipe = f"{stem}_{'alphazero' if is_import_path(algorithm) else normalise(algorithm)}"
    defaults.append(_parse(shipped.get(recipe, ""), recipe))
    if "algorithm" not in given:
        _require_keys_of(algorithm, given, origin)
    config = validate(*defaults, {"algorithm": algorithm}, _shape_of_start(given, game), *layers)
    usual = {
        key: value for layer in (_built_in_values(), *defaults) for key, value in layer.items()
    }
    warn_of_ignored(config, [key for key in given if given[key] != usual.get(key)])
    return config


def _require_keys_of(default: str, given: Flat, origin: str) -> None:
    """Whoever sets a key of the other algorithm expects that one."""
    for key in given:
        owner = "ppo" if key.startswith("ppo.") else "alphazero" * (ALPHAZERO in rules_of(key))
        if owner and owner != default:
            raise ValueError(
                f"{origin} sets {key}, which only {owner} reads, and the default is "
                f'{default}: add algorithm="{owner}"'
            )


def named_code(settings: Flat) -> list[str]:
    """The `python:` names that a run would import. What its options name is the user's affair."""
    values = [value for key, value in settings.items() if not is_free(key)]
    listed = [each for value in values for each in (value if isinstance(value, list) else [value])]
    return sorted(
        {check_import_path(split_text(each)[0]) for each in listed if is_import_path(each)}
    )


def warn_of_ignored(config: TrainConfig, keys: Iterable[str]) -> None:
    for key in keys:
        if reason := config.why_ignored(key):
            _log.warning("%s has no effect: %s.", key, reason)


def _built_in_values() -> Flat:
    return flatten(TrainConfig.model_construct().model_dump())


def _shape_of_start(given: Flat, game: Game) -> Flat:
    """The network of the model that a run starts from, but for its heads, unless one is named."""
    if not isinstance(start := as_name(given.get("start_from")), str) or "network.kind" in given:
        return {}
    from ..agents import load_model

    try:
        network = load_model(split_search(start)[0], game)
    except ValueError as error:
        raise ValueError(f"start_from: {error}") from error
    return flatten({"network": network.config.model_dump(exclude={"heads"})})


def override(config: TrainConfig, overrides: Mapping[str, Any]) -> TrainConfig:
    return validate(settings_of(config), flatten(overrides))


def settings_of(config: TrainConfig) -> Flat:
    return flatten(config.model_dump(exclude_none=True))


def changed_settings(before: TrainConfig, after: TrainConfig) -> dict[str, tuple[Any, Any]]:
    """Each setting that differs, with both of its values."""
    old, new = settings_of(before), settings_of(after)
    return {key: (old.get(key), new.get(key)) for key in old | new if old.get(key) != new.get(key)}


def dump_config(config: TrainConfig) -> str:
    """TOML that `load_config` reads back, with the versions that it was written under."""
    packages = ("fourfold", "torch", "numba", "numpy")
    versions = {"config": CONFIG_VERSION, "env": get_game(config.game).env_name}
    versions |= {package: metadata.version(package) for package in packages}
    return tomli_w.dumps(config.model_dump(exclude_none=True) | {"versions": versions})


def shipped_files(*folder: str) -> dict[str, str]:
    """The text of each TOML file in `configs` or in a folder of it, by name."""
    files = resources.files("fourfold.configs").joinpath(*folder).iterdir()
    return {
        file.name.removesuffix(".toml"): file.read_text(encoding="utf-8")
        for file in sorted(files, key=lambda file: file.name)
        if file.name.endswith(".toml")
    }


@contextmanager
def configs_as_in(release: str | None) -> Iterator[None]:
    """Use the shipped configs of one of `FORMER_RELEASES`, or today's."""
    token = _former.set(shipped_files(release) if release else None)
    try:
        yield
    finally:
        _former.reset(token)


def _shipped_configs() -> dict[str, str]:
    return {**shipped_files(), **(_former.get() or {})}


def read_source(source: str | os.PathLike[str]) -> Flat:
    shipped = _shipped_configs()
    if isinstance(source, str):
        if normalise(source) in game_names() or is_import_path(source):
            return {"game": source}
        if normalise(source) in shipped:
            return _parse(shipped[normalise(source)], source)
    path = Path(source)
    if not path.exists() and path.suffix.lower() != ".toml" and path.name == str(source):
        games = [name for name in game_names() if "+" not in name]
        raise unknown("game or config", str(source), dict.fromkeys([*games, *shipped]))
    return _parse(read_text(path, MAX_CONFIG_BYTES), str(path))


def _parse(text: str, origin: str) -> Flat:
    settings = flatten(parse_toml(text, origin))
    version = settings.get("versions.config", CONFIG_VERSION)
    check_format(
        origin, "config", check_integer("versions.config", version, 1, 10**6), CONFIG_VERSION
    )
    if "versions.fourfold" in settings:  # A run wrote it, so it is whole but for later keys.
        settings = upgrade_settings(settings, version)
    return _over_base({key: it for key, it in settings.items() if not key.startswith("versions.")})


def _over_base(settings: Flat) -> Flat:
    """Settings over those of the shipped config that their key `config` names, if any."""
    if "config" not in settings:
        return settings
    shipped = _shipped_configs()
    name = check_choice("shipped config", settings.pop("config"), shipped)
    return _merged(_parse(shipped[name], name), settings)


def _valid_keys() -> list[str]:
    keys = []
    for name, field in TrainConfig.model_fields.items():
        section = getattr(field.annotation, "model_fields", None)
        keys += [f"{name}.{key}" for key in section] if section else [name]
    return keys


def _merged(*layers: Flat) -> Flat:
    settings: Flat = {}
    for layer in layers:
        if any(layer.get(budget) is not None for budget in BUDGETS):
            settings = {key: value for key, value in settings.items() if key not in BUDGETS}
        settings |= layer
    return settings


def validate(*layers: Flat) -> TrainConfig:
    """The config for settings that each go over the last, with no shipped ones beneath."""
    settings, valid = _merged(*layers), _valid_keys()
    settings.pop(DEFAULT_ALGORITHM, None)
    tables = tuple(f"{key}." for key in valid)
    for key in settings:
        if key not in valid and not (is_free(key) and key.startswith(tables)):
            same_ending = [each for each in valid if each.endswith(f".{key}")]
            raise unknown("key", key, same_ending or valid)
    return checked(TrainConfig, nest(settings))
