"""Reading and checking an experiment file."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from ...agents import make_agent
from ...core.checks import check_format, check_integer, normalise, unknown
from ...core.settings import Flat, Settings, checked, flatten, parse_toml
from ...core.text_files import read_text
from ..config import TrainConfig
from ..config_files import MAX_CONFIG_BYTES, build_config, override, read_source, shipped_files
from ..runs.preparation import check_ready

FILE_VERSION = 1
MAX_VARIANTS = 20
MAX_SEEDS = 100
MAX_NAME_LENGTH = 80

# Runs go side by side, and the comparison takes the place of their own final tables.
RUN_DEFAULTS = {"threads": 1, "backend": "local", "evaluation.final_games": 0}
PLACEMENT = ("backend", "ray_address")


class Comparison(Settings):
    baselines: list[str] = Field(["random", "minimax:1", "minimax:2"], max_length=20)
    games: int = Field(400, ge=1, le=100_000)
    simulations: int = Field(0, ge=0, le=100_000)


class Variant(NamedTuple):
    name: str
    folder: str
    config: TrainConfig

    def run_folder(self, out: Path, seed: int) -> Path:
        return out / self.folder / f"seed-{seed}"

    def run_config(self, seed: int) -> TrainConfig:
        return override(self.config, {"seed": seed})


class Plan(NamedTuple):
    name: str
    variants: list[Variant]
    seeds: list[int]
    comparison: Comparison
    backend: str
    """Where the runs go. Each does its own self-play, in one process."""
    ray_address: str | None


def read_plan(source: str | os.PathLike[str], placement: Flat | None = None) -> Plan:
    """The experiment in a TOML file, or a shipped one, with every variant ready to run.

    `placement` goes over the file's `PLACEMENT` keys.
    """
    path, shipped = Path(source), shipped_files("experiments")
    if isinstance(source, str) and normalise(source) in shipped:
        name, text = normalise(source), shipped[normalise(source)]
    elif not path.exists() and not path.suffix and path.name == str(source):
        raise unknown("experiment", str(source), shipped)
    else:
        name, text = path.stem, read_text(path, MAX_CONFIG_BYTES)
    document = parse_toml(text, str(source))
    try:
        return _plan(name, document, placement or {})
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def _plan(name: str, document: dict[str, Any], placement: Flat) -> Plan:
    own = ("version", "seeds", "variants", "comparison")
    parts = {normalise(key): value for key, value in document.items() if normalise(key) in own}
    shared = flatten({key: value for key, value in document.items() if normalise(key) not in own})
    version = check_integer("version", parts.get("version", FILE_VERSION), 1, 10**6)
    check_format("it", "experiment", version, FILE_VERSION)
    placement = {key: shared.pop(key) for key in PLACEMENT if key in shared} | placement
    tables = parts.get("variants")
    if not isinstance(tables, dict) or not 1 <= len(tables) <= MAX_VARIANTS:
        raise ValueError(f"it needs from 1 to {MAX_VARIANTS} tables such as [variants.my_idea]")
    seeds, comparison = _seeds(parts.get("seeds", 3)), _comparison(parts.get("comparison", {}))

    variants: dict[str, Variant] = {}
    for title, settings in tables.items():
        try:
            variant = _variant(title, shared, settings, comparison)
            if other := variants.get(variant.folder):
                raise ValueError(f"its folder would be that of {other.name!r}: rename one")
        except ValueError as error:
            raise ValueError(f"variant {title!r}: {error}") from None
        variants[variant.folder] = variant
    placed = override(next(iter(variants.values())).config, placement)
    placed.check_placement()
    return Plan(
        name, list(variants.values()), seeds, comparison, placed.backend, placed.ray_address
    )


def _seeds(given: Any) -> list[int]:
    if not isinstance(given, list):
        return list(range(check_integer("seeds, unless it is a list,", given, 1, MAX_SEEDS)))
    seeds = [check_integer("each of seeds", seed, 0, 2**63 - 1) for seed in given]
    if not 1 <= len(seeds) == len(set(seeds)) <= MAX_SEEDS:
        raise ValueError(f"seeds must list from 1 to {MAX_SEEDS} different numbers")
    return seeds


def _comparison(given: Any) -> Comparison:
    if not isinstance(given, dict):
        raise ValueError("comparison must be a table")
    settings = flatten(given)
    for key in settings.keys() - Comparison.model_fields.keys():
        raise unknown("key of comparison", key, Comparison.model_fields)
    return checked(Comparison, settings)


def _variant(name: str, shared: Flat, given: Any, comparison: Comparison) -> Variant:
    if not isinstance(given, dict):
        raise ValueError("it must be a table of settings")
    if not 0 < len(name.strip()) <= MAX_NAME_LENGTH:
        raise ValueError(f"its name must have from 1 to {MAX_NAME_LENGTH} characters")
    layers = [dict(shared), flatten(given)]
    if any("seed" in layer for layer in layers):
        raise ValueError("an experiment sets each run's seed: use seeds")
    if any(key in layer for layer in layers for key in PLACEMENT):
        raise ValueError(f"{' and '.join(PLACEMENT)} are for the whole experiment")
    sources = [layer.pop("config") for layer in layers if "config" in layer]
    base = read_source(str(sources[-1])) if sources else {}
    config = check_ready(build_config(base, RUN_DEFAULTS, *layers, origin="it"))
    for baseline in comparison.baselines:
        make_agent(baseline, config.game, 0)
    # The name is the user's text, so only its letters and digits reach a path.
    return Variant(name, re.sub(r"\W+", "-", name.casefold()).strip("-") or "variant", config)
