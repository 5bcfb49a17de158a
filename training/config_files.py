"""Building a config from layers: the game's shipped settings, then a file, then overrides.

Each layer is a flat dict with dotted keys, and a later one overrides an earlier.
"""

import logging
import os
from collections.abc import Iterable, Mapping
from importlib import metadata, resources
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from ..agents import pretrained
from ..agents.networks.config import NetworkConfig
from ..agents.registry import as_name, code_of, split_search
from ..core.checks import check_choice, check_format, check_integer, normalise, unknown
from ..core.import_paths import allow_code, is_import_path
from ..core.paths import typed_path
from ..core.settings import Flat, as_list, checked, flatten, is_free, nest, parse_toml
from ..core.text_files import read_text
from ..envs import Game, game_names, get_game
from ..envs.registry import file_stem
from .config import ALPHAZERO, BUDGETS, TrainConfig, rules_of
from .migrations.configs import pin_pretrained, pretrained_in, upgrade_settings, without_retired
from .sizes import grown_sizes, threads_that_fit, warn_of_fewer_threads

CONFIG_VERSION = 2
MAX_CONFIG_BYTES = 1_000_000
DEFAULT_MINUTES = 5

BASE_KEY = "config"
"""The key by which a file names the shipped config that it builds on."""
DEFAULT_ALGORITHM_KEY = "default_algorithm"
"""The key that stands for `algorithm`, if no layer names one."""

_log = logging.getLogger("fourfold")


class Change(NamedTuple):
    """The two values of a setting that differs between configs."""

    before: Any
    after: Any


def load_config(
    source: str | os.PathLike[str], overrides: Mapping[str, Any] | None = None
) -> TrainConfig:
    """Return the config for a game's name, a shipped config's name or a TOML file.

    The game may be a `python:` one. Keys of `overrides` may be dotted, as in
    `{"network.width": 128}`, or nested. The shipped sizes grow with `threads`, and those that you
    give are totals.
    """
    return build_config(read_given(source), flatten(overrides or {}), origin=str(source))


def build_config(*layers: Flat, origin: str, defaults: Flat | None = None) -> TrainConfig:
    """Return the config for the user's layers, on top of the game's shipped settings.

    Args:
        layers: One of them may name a shipped config under `BASE_KEY`, which goes beneath them all.
        defaults: Settings that go over the shipped ones, and whose sizes grow as theirs do.
    """
    users = merge(*layers)
    base = with_shipped_base({BASE_KEY: users.pop(BASE_KEY)}) if BASE_KEY in users else {}
    given = merge(base, defaults or {}, users)
    if "game" not in given:
        raise ValueError(f'{origin} names no game: add a line such as game = "{game_names()[0]}"')
    for name in named_code(given):
        allow_code(name)

    game = get_game(given["game"])
    game_defaults = _game_defaults(game)
    default_algorithm = (game_defaults | given).get(DEFAULT_ALGORITHM_KEY, "alphazero")
    algorithm = str(given.get("algorithm", default_algorithm))
    if "algorithm" not in given:
        _refuse_keys_of_other_algorithm(algorithm, given, origin)
    algorithm_defaults = _algorithm_defaults(game, algorithm)
    network_of_start = _network_of_start(given, game)
    kind = merge(game_defaults, algorithm_defaults, network_of_start, given)["network.kind"]
    shipped = merge(game_defaults, _network_defaults(game, str(kind)), algorithm_defaults)

    config = validate(shipped, {"algorithm": algorithm}, network_of_start, given)
    usual = flatten(TrainConfig.model_construct().model_dump()) | shipped
    warn_of_ignored(config, [key for key in given if given[key] != usual.get(key)])
    if "threads" in base:  # A recipe, whose sizes are for the threads that it names.
        return config
    return _for_this_machine(config, one_core=usual | base | (defaults or {}), given=users)


def _for_this_machine(config: TrainConfig, one_core: Flat, given: Flat) -> TrainConfig:
    """Return a config with as many workers as fit in memory by default, and with sizes for them."""
    if config.worker_count == 1 or _takes_a_gpu(config):
        return config
    if "threads" not in given and threads_that_fit() < config.worker_count:
        config = override(config, {"threads": threads_that_fit()})
        warn_of_fewer_threads(config.threads)
    config = override(config, grown_sizes(config, one_core, given))
    if "threads" not in given:
        config.model_fields_set.discard("threads")  # A run may lower it for a large network.
    return config


def _takes_a_gpu(config: TrainConfig) -> bool:
    if config.device != "auto":
        return config.device != "cpu"
    from ..agents.networks.devices import resolve_device  # It needs torch.

    return resolve_device("auto") != "cpu"


def _game_defaults(game: Game) -> Flat:
    network = NetworkConfig.default(game).model_dump()
    built_in = flatten({"minutes": DEFAULT_MINUTES, "network": network})
    return merge(built_in, _shipped_settings(file_stem(game)))


def _network_defaults(game: Game, kind: str) -> Flat:
    """Return the game's tuning for a kind of network, which would not suit the other kinds."""
    return _shipped_settings(f"{file_stem(game)}_{normalise(kind)}", "networks")


def _algorithm_defaults(game: Game, algorithm: str) -> Flat:
    """Return the game's tuning for an algorithm. A user's algorithm gets AlphaZero's."""
    tuned_for = "alphazero" if is_import_path(algorithm) else normalise(algorithm)
    return _shipped_settings(f"{file_stem(game)}_{tuned_for}")


def _refuse_keys_of_other_algorithm(default: str, given: Flat, origin: str) -> None:
    """Refuse a key that the default algorithm does not read: whoever sets it expects the other."""
    for key in given:
        if key.startswith("ppo."):
            reader = "ppo"
        elif ALPHAZERO in rules_of(key):
            reader = "alphazero"
        else:
            continue
        if reader != default:
            raise ValueError(
                f"{origin} sets {key}, which only {reader} reads, and the default is "
                f'{default}: add algorithm="{reader}"'
            )


def _network_of_start(given: Flat, game: Game) -> Flat:
    """Return the network settings of the `start_from` model, unless the user names a kind."""
    start = as_name(given.get("start_from"))
    if not isinstance(start, str) or "network.kind" in given:
        return {}
    from ..agents import load_model  # It needs torch.

    source, _ = split_search(start)
    try:
        network = load_model(source, game)
    except ValueError as error:
        raise ValueError(f"start_from: {error}") from error
    return flatten({"network": network.config.model_dump(exclude={"heads"})})


def merge(*layers: Flat) -> Flat:
    """Combine layers into one. A layer's budget replaces an earlier one in any unit."""
    settings: Flat = {}
    for layer in layers:
        if any(layer.get(budget) is not None for budget in BUDGETS):
            settings = {key: value for key, value in settings.items() if key not in BUDGETS}
        settings |= layer
    return settings


def validate(*layers: Flat) -> TrainConfig:
    """Return the config for these layers alone, with no shipped settings beneath them."""
    settings = without_retired(merge(*layers))
    settings.pop(DEFAULT_ALGORITHM_KEY, None)

    valid_keys = _valid_keys()
    table_prefixes = tuple(f"{key}." for key in valid_keys)
    for key in settings:
        is_in_free_table = is_free(key) and key.startswith(table_prefixes)
        if key not in valid_keys and not is_in_free_table:
            same_ending = [valid for valid in valid_keys if valid.endswith(f".{key}")]
            raise unknown("key", key, same_ending or valid_keys)
    return checked(TrainConfig, nest(settings))


def _valid_keys() -> list[str]:
    keys = []
    for name, field in TrainConfig.model_fields.items():
        section = getattr(field.annotation, "model_fields", None)
        keys += [f"{name}.{key}" for key in section] if section else [name]
    return keys


def override(config: TrainConfig, overrides: Mapping[str, Any]) -> TrainConfig:
    """Return a config with some settings changed."""
    return validate(settings_of(config), flatten(overrides))


def settings_of(config: TrainConfig) -> Flat:
    """Return a config's settings by dotted key, without those that are None."""
    return flatten(config.model_dump(exclude_none=True))


def changed_settings(before: TrainConfig, after: TrainConfig) -> dict[str, Change]:
    """Return each setting that differs between two configs, with both of its values."""
    old = settings_of(before)
    new = settings_of(after)
    return {
        key: Change(old.get(key), new.get(key)) for key in old | new if old.get(key) != new.get(key)
    }


def named_code(settings: Flat) -> list[str]:
    """Return the `python:` names and `.py` files that a run would run. Its options do not count."""
    names = set()
    for key, value in settings.items():
        for name in as_list(value):
            code = None if is_free(key) else code_of(as_name(name))
            if code:
                names.add(code)
    return sorted(names)


def warn_of_ignored(config: TrainConfig, keys: Iterable[str]) -> None:
    """Warn of each of these settings that makes no difference to the run."""
    for key in keys:
        if reason := config.why_ignored(key):
            _log.warning("%s has no effect: %s.", key, reason)


def dump_config(config: TrainConfig) -> str:
    """Return TOML that `load_config` reads back, with the versions that it is written under."""
    game = get_game(config.game)
    versions = {
        "config": CONFIG_VERSION,
        "env": game.env_name,
        "pretrained": pretrained.newest_release(game),
    }
    for package in ("fourfold", "torch", "numba", "numpy"):
        versions[package] = metadata.version(package)
    return tomli_w.dumps(config.model_dump(exclude_none=True) | {"versions": versions})


def shipped_files(*folder: str) -> dict[str, str]:
    """Return the text of each TOML file in `configs`, or in a folder of it, by name."""
    files = resources.files("fourfold.configs").joinpath(*folder).iterdir()
    return {
        file.name.removesuffix(".toml"): file.read_text(encoding="utf-8")
        for file in sorted(files, key=lambda file: file.name)
        if file.name.endswith(".toml")
    }


def read_source(source: str | os.PathLike[str]) -> Flat:
    """Return the settings of a game's name, a shipped config or a file, with any that it names."""
    return with_shipped_base(read_given(source))


def read_given(source: str | os.PathLike[str]) -> Flat:
    """Return only what the user says by a source. A shipped config is named under `BASE_KEY`."""
    shipped = shipped_files()
    if isinstance(source, str):
        if normalise(source) in game_names() or is_import_path(source):
            return {"game": source}
        if normalise(source) in shipped:
            return {BASE_KEY: normalise(source)}

    path = typed_path(source)
    is_bare_name = path.name == str(source) and path.suffix.lower() != ".toml"
    if is_bare_name and not path.exists():
        games = [name for name in game_names() if "+" not in name]
        raise unknown("game or config", str(source), dict.fromkeys([*games, *shipped]))

    settings = read_config_file(path)
    if "versions.fourfold" in settings:  # A run wrote it.
        settings = upgrade_settings(settings, settings["versions.config"])
        settings = pin_pretrained(settings, pretrained_in(settings), settings.get("game"))
    return {key: value for key, value in settings.items() if not key.startswith("versions.")}


def read_config_file(path: Path) -> Flat:
    """Return a file's keys as they are written, once its format's version is checked."""
    settings = flatten(parse_toml(read_text(path, MAX_CONFIG_BYTES), str(path)))
    version = settings.setdefault("versions.config", CONFIG_VERSION)
    check_integer("versions.config", version, 1, 10**6)
    check_format(path, "config", version, CONFIG_VERSION)
    return settings


def with_shipped_base(settings: Flat) -> Flat:
    """Return the settings on top of those of the shipped config that they name, if any."""
    if BASE_KEY not in settings:
        return settings
    name = check_choice("shipped config", settings[BASE_KEY], shipped_files())
    others = {key: value for key, value in settings.items() if key != BASE_KEY}
    return merge(_shipped_settings(name), others)


def _shipped_settings(name: str, *folder: str) -> Flat:
    """Return the settings of a shipped config, or none if there is no such config."""
    text = shipped_files(*folder).get(name, "")
    return with_shipped_base(flatten(parse_toml(text, name)))
