"""Reading and checking an experiment file."""

import itertools
import json
import math
import os
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ...agents import make_agent, make_solver
from ...agents.registry import BoundName
from ...core.checks import check_format, check_integer, normalise, unknown
from ...core.console import each_warning_once
from ...core.import_paths import is_import_path
from ...core.settings import Flat, checked, flatten, parse_toml
from ...core.text_files import read_text
from ...envs import get_game
from ...envs.compiling.cache import is_users
from ..config import TrainConfig
from ..config_files import (
    BUDGETS,
    FORMER_RELEASES,
    MAX_CONFIG_BYTES,
    build_config,
    changed_settings,
    configs_as_in,
    override,
    read_source,
    settings_of,
    shipped_files,
    validate,
)
from ..runs.inputs import Inputs
from ..runs.preparation import prepare, settled
from .results import Comparison

FILE_VERSION = 1
MAX_VARIANTS = 1000
MOST_THAT_MEET = 20  # By default, more variants do not play each other.
MAX_SEEDS = 100
MAX_NAME_LENGTH = 80

# Runs go side by side, and the comparison takes the place of their own final tables.
RUN_DEFAULTS = {
    "threads": 1,
    "backend": "local",
    "evaluation.final_games": 0,
    "evaluation.scorecard": False,
}
PLACEMENT = ("backend", "ray_address")


class Variant(NamedTuple):
    name: str
    folder: str
    config: TrainConfig
    point: Flat
    """Its values of the grid's settings."""
    inputs: Inputs

    def run_folder(self, out: Path, seed: int) -> Path:
        return out / self.folder / f"seed-{seed}"

    def run_config(self, seed: int) -> TrainConfig:
        return override(self.config, {"seed": seed})


class Plan(NamedTuple):
    name: str
    file: Path | None
    """None for a shipped one."""
    out: Path
    variants: list[Variant]
    grid: dict[str, list[Any]]
    seeds: list[int]
    comparison: Comparison
    backend: str
    """Where the runs go. Each does its own self-play, in one process."""
    ray_address: str | None

    def varying(self) -> dict[str, Flat]:
        """For each variant, the settings that are not the same in all."""
        settings = {each.name: settings_of(each.config) for each in self.variants}
        first, *others = settings.values()
        keys = {key for each in others for key in first | each if first.get(key) != each.get(key)}
        return {
            name: {key: each[key] for key in each if key in keys} for name, each in settings.items()
        }


def default_folder(name: str) -> Path:
    return Path("runs", name)


def read_plan(
    source: str | os.PathLike[str], placement: Flat | None = None, out: Path | None = None
) -> Plan:
    """The experiment in a TOML file, or a shipped one, with every variant ready to run.

    `placement` goes over the file's `PLACEMENT` keys, and `out` may hold its runs so far.
    """
    path, shipped = Path(source), shipped_files("experiments")
    if isinstance(source, str) and normalise(source) in shipped:
        name, file, text = normalise(source), None, shipped[normalise(source)]
    elif not path.exists() and not path.suffix and path.name == str(source):
        raise unknown("experiment", str(source), shipped)
    else:
        name, file, text = path.stem, path, read_text(path, MAX_CONFIG_BYTES)
    document = parse_toml(text, str(source))
    try:
        with each_warning_once():
            return _plan(name, file, document, placement or {}, out or default_folder(name))
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from error


def _plan(
    plan_name: str, file: Path | None, document: dict[str, Any], placement: Flat, out: Path
) -> Plan:
    own = ("version", "seeds", "variants", "grid", "comparison")
    parts = {normalise(key): value for key, value in document.items() if normalise(key) in own}
    shared = flatten({key: value for key, value in document.items() if normalise(key) not in own})
    version = check_integer("version", parts.get("version", FILE_VERSION), 1, 10**6)
    check_format("it", "experiment", version, FILE_VERSION)
    placement = {key: shared.pop(key) for key in PLACEMENT if key in shared} | placement
    grid, tables = _grid(parts.get("grid", {})), parts.get("variants", {})
    if not isinstance(tables, dict) or not (tables or grid):
        raise ValueError("it needs a [grid], or tables such as [variants.my_idea]")
    if (count := max(1, len(tables)) * math.prod(map(len, grid.values()))) > MAX_VARIANTS:
        raise ValueError(f"it has {count:,} variants, and the limit is {MAX_VARIANTS:,}")
    seeds = _seeds(parts.get("seeds", 3))
    comparison = _comparison(parts.get("comparison", {}), count)
    is_remote = normalise(str(placement.get("backend"))) == "ray"

    drafts = []
    for title, values in itertools.product(tables or [None], itertools.product(*grid.values())):
        point = dict(zip(grid, values, strict=True))
        name = ", ".join(
            ([] if title is None else [title]) + [_written(*each) for each in point.items()]
        )
        resolve = partial(_config, title, shared, tables.get(title, {}), point)
        drafts.append((name, _folder(name, bool(grid)), point, resolve))
    release = _first_release([(out / folder, resolve) for _, folder, _, resolve in drafts])

    variants: dict[str, Variant] = {}
    known = defaultdict[str, dict[str, BoundName]](dict)  # So that all variants get the same.
    for name, folder, point, resolve in drafts:
        try:
            with configs_as_in(release):
                config = resolve()
            inputs = Inputs.of(config, known[config.game])
            known[config.game] |= inputs.agents
            _check(inputs.bind(config), comparison, is_remote)
            if other := variants.get(folder):
                raise ValueError(f"its folder would be that of {other.name!r}: rename one")
        except ValueError as error:
            raise ValueError(f"variant {name!r}: {error}") from error
        variants[folder] = Variant(name, folder, config, point, inputs)
    _require_real_differences(variants.values())
    placed = override(next(iter(variants.values())).config, placement)
    placed.check_placement()
    return Plan(
        name=plan_name,
        file=file,
        out=out,
        variants=list(variants.values()),
        grid=grid,
        seeds=seeds,
        comparison=comparison,
        backend=placed.backend,
        ray_address=placed.ray_address,
    )


def _grid(given: Any) -> dict[str, list[Any]]:
    if not isinstance(given, dict):
        raise ValueError("grid must be a table of settings, each with a list of values")
    for key, values in (grid := flatten(given)).items():
        if not isinstance(values, list) or not 0 < len(values) <= MAX_VARIANTS:
            raise ValueError(f"in the grid, {key} must be a list of 1 to {MAX_VARIANTS:,} values")
        if any(value in values[:index] for index, value in enumerate(values)):
            raise ValueError(f"in the grid, {key} has a value twice")
    return grid


def _written(key: str, value: Any) -> str:
    return f"{key}={value if isinstance(value, str) else json.dumps(value, default=str)}"


def _seeds(given: Any) -> list[int]:
    if not isinstance(given, list):
        return list(range(check_integer("seeds, unless it is a list,", given, 1, MAX_SEEDS)))
    seeds = [check_integer("each of seeds", seed, 0, 2**63 - 1) for seed in given]
    if not 1 <= len(seeds) == len(set(seeds)) <= MAX_SEEDS:
        raise ValueError(f"seeds must list from 1 to {MAX_SEEDS} different numbers")
    return seeds


def _comparison(given: Any, variants: int) -> Comparison:
    if not isinstance(given, dict):
        raise ValueError("comparison must be a table")
    settings = flatten(given)
    for key in settings.keys() - Comparison.model_fields.keys():
        raise unknown("key of comparison", key, Comparison.model_fields)
    return checked(Comparison, {"each_other": variants <= MOST_THAT_MEET} | settings)


def _config(title: str | None, shared: Flat, given: Any, point: Flat) -> TrainConfig:
    if not isinstance(given, dict):
        raise ValueError("it must be a table of settings")
    if title is not None and not 0 < len(title.strip()) <= MAX_NAME_LENGTH:
        raise ValueError(f"its name must have from 1 to {MAX_NAME_LENGTH} characters")
    layers = [dict(shared), flatten(given), flatten(point)]
    for key in layers[1].keys() & layers[2].keys():
        raise ValueError(f"{key} is set both by it and by the grid")
    if any("seed" in layer for layer in layers):
        raise ValueError("an experiment sets each run's seed: use seeds")
    if any(key in layer for layer in layers for key in PLACEMENT):
        raise ValueError(f"{' and '.join(PLACEMENT)} are for the whole experiment")
    sources = [layer.pop("config") for layer in layers if "config" in layer]
    base = read_source(str(sources[-1])) if sources else {}
    return build_config(base, RUN_DEFAULTS, *layers, origin="it")


def _first_release(variants: list[tuple[Path, Callable[[], TrainConfig]]]) -> str | None:
    """Whose shipped configs the runs so far began over. New variants go over the same."""
    files = [(sorted(folder.glob("seed-*/config.toml")), resolve) for folder, resolve in variants]

    def matches(release: str | None) -> int:
        count = 0
        for stored, resolve in files:
            with suppress(ValueError), configs_as_in(release):
                count += bool(stored) and not changes_since(read_source(stored[0]), resolve())
        return count

    return max((None, *FORMER_RELEASES), key=matches)


def changes_since(written: Flat, config: TrainConfig) -> dict[str, tuple[Any, Any]]:
    """The settings in which a variant differs from a run of it, and may not."""
    if written.get("game") != config.game:  # To validate it would import whatever it names.
        return {"game": (written.get("game"), config.game)}
    return {
        key: (before, now)
        for key, (before, now) in changed_settings(validate(written), config).items()
        if key not in ("seed", "evaluation.scorecard")  # 0.1 had no scorecard.
        and not (key in ("device", "precision") and now == "auto")
        and not (key in BUDGETS and before and now and now > before)
    }


def _check(config: TrainConfig, comparison: Comparison, is_remote: bool) -> None:
    """Each run settles its own device, since this machine may have none of a cluster's."""
    game = get_game(config.game)
    if is_users(type(game)) and not is_import_path(config.game):
        raise ValueError(
            f"runs are processes of their own: name {game.name} as python:MODULE:FACTORY"
        )
    if "python:__main__:" in config.model_dump_json():
        raise ValueError("runs are processes of their own: move the code of __main__ to a module")
    here = {"precision": "float32"} | ({"device": "cpu"} if is_remote else {})
    prepare(settled(config.model_copy(update=here)))
    for baseline in comparison.baselines:
        make_agent(baseline, game, 0)
    if comparison.mistakes:
        make_solver(game)


def _folder(name: str, in_grid: bool) -> str:
    """The name is the user's text, so only its letters and digits reach a path."""
    letters = re.sub(r"\W+", "-", name.casefold()).strip("-") or "variant"
    return f"{letters[:MAX_NAME_LENGTH]}-{zlib.crc32(name.encode()):08x}" if in_grid else letters


def _require_real_differences(variants: Iterable[Variant]) -> None:
    alike: dict[str, Variant] = {}
    for variant in variants:
        settings = settings_of(config := variant.config).items()
        heeded = repr(sorted(each for each in settings if not config.why_ignored(each[0])))
        other = alike.setdefault(heeded, variant)
        for key in changed_settings(other.config, config):
            raise ValueError(
                f"{other.name!r} and {variant.name!r} differ only in {key}, which has no effect: "
                f"{config.why_ignored(key)}"
            )
