"""Scoring an experiment's networks against the baselines and against each other."""

import hashlib
import itertools
import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from ...agents import load_model
from ...agents.networks.model_file import Model
from ...agents.registry import as_name
from ...core.import_paths import is_import_path
from ...core.storage import write_atomically
from ...core.tables import csv_text
from ...envs import get_game
from ..evaluation.matches import MatchResult, evaluate
from ..evaluation.mistakes import MistakeRate, accuracy
from ..evaluation.statistics import seed_interval
from ..runs.folder import RunFolder
from ..runs.inputs import bind_model
from .plan import Plan, Variant
from .results import ExperimentResult, Mistakes, Score

MATCHES_FILE = "matches.json"
MATCHES_VERSION = 1
TABLE_FILE = "results.csv"
SEED_OFFSET = 2**63  # Keeps these openings apart from any that a run was measured on.
SECONDS_BETWEEN_SAVES = 5


class _Entrant(NamedTuple):
    name: str
    identity: str | None
    """It changes whenever its play may. A user's code has none."""


class Referee:
    """It remembers each match under the content of its models, and never plays one twice.

    `failures` has the cause for each run that is left out, and gains any whose model is damaged.
    """

    def __init__(self, plan: Plan, out: Path, failures: dict[Path, str]) -> None:
        self.plan, self.out, self.failures = plan, out, failures
        self._baseline, self._entrant = cache(_baseline), cache(self._read_entrant)
        self._matches: dict[str, MatchResult] = {}
        self._mistakes: dict[str, MistakeRate] = {}
        self._rows: defaultdict[tuple[str, int], list[tuple[str, MatchResult]]] = defaultdict(list)
        self._saved_at = time.monotonic()
        with suppress(OSError, ValueError, KeyError, TypeError):  # If it is lost, play them again.
            stored = json.loads((out / MATCHES_FILE).read_bytes())
            self._matches = {
                key: MatchResult.from_dict(it) for key, it in stored["matches"].items()
            }
            self._mistakes = {key: MistakeRate(**it) for key, it in stored["mistake_rates"].items()}

    def compare(self, result: ExperimentResult, on_progress: Callable[[int, int], None]) -> None:
        """Fill in the scores of `result`, and write `results.csv`."""
        variants, comparison = self.plan.variants, self.plan.comparison
        pairs: list[tuple[Variant, Variant | str]] = [
            *itertools.product(variants, comparison.baselines)
        ]
        if comparison.each_other:
            others = itertools.permutations(variants, 2)
            pairs += [pair for pair in others if pair[0].config.game == pair[1].config.game]
        judged = variants if comparison.mistakes else []
        try:
            for done, (variant, opponent) in enumerate(pairs):
                on_progress(done, len(pairs) + len(judged))
                if score := self._score(variant, opponent):
                    is_baseline = isinstance(opponent, str)
                    (result.against_baselines if is_baseline else result.against_each_other).append(
                        score
                    )
            for done, variant in enumerate(judged, len(pairs)):
                on_progress(done, len(pairs) + len(judged))
                result.mistakes += self._judge(variant)
        finally:
            self._save()
        write_atomically(self.out / TABLE_FILE, csv_text(self._table(result)))

    def _score(self, variant: Variant, opponent: Variant | str) -> Score | None:
        matches, game = {}, variant.config.game
        name = opponent if isinstance(opponent, str) else opponent.name
        for seed, agent in self._entrants(variant):
            if isinstance(opponent, str):
                rival = self._baseline(opponent, game)
            elif not (rival := self._entrant(opponent.run_folder(self.out, seed), game)):
                continue
            matches[seed] = self._match(agent, rival, game, seed)
            if isinstance(opponent, str) or not self.plan.comparison.baselines:
                self._rows[variant.name, seed].append((name, matches[seed]))
        if not matches:
            return None
        by_seed = {seed: match.score for seed, match in matches.items()}
        return Score(
            variant=variant.name,
            opponent=name,
            score=float(np.mean([*by_seed.values()])),
            interval=seed_interval([*by_seed.values()], [it.interval for it in matches.values()]),
            par=next(iter(matches.values())).par,
            by_seed=by_seed,
            by_seat=np.mean([match.by_seat for match in matches.values()], axis=0).tolist(),
        )

    def _judge(self, variant: Variant) -> list[Mistakes]:
        found = {}
        for seed, (name, identity) in self._entrants(variant):
            if (key := str(identity)) not in self._mistakes:
                self._mistakes[key] = accuracy(name, game=variant.config.game, worst=0).overall
            found[seed] = self._mistakes[key]
        if not (rates := {seed: each.rate for seed, each in found.items()}):
            return []
        interval = seed_interval([*rates.values()], [each.interval for each in found.values()])
        mean = float(np.mean([*rates.values()]))
        return [Mistakes(variant=variant.name, rate=mean, interval=interval, by_seed=rates)]

    def _entrants(self, variant: Variant) -> Iterator[tuple[int, _Entrant]]:
        for seed in self.plan.seeds:
            if entrant := self._entrant(variant.run_folder(self.out, seed), variant.config.game):
                yield seed, entrant

    def _read_entrant(self, folder: Path, game: str) -> _Entrant | None:
        if folder in self.failures:
            return None
        model, simulations = RunFolder(folder).model, self.plan.comparison.simulations
        try:
            load_model(model, game)
        except ValueError as error:
            self.failures[folder] = (
                f"{error}. Delete it, and run the experiment again to restore it"
            )
            return None
        search = f"@{simulations}" if simulations else ""
        return _Entrant(
            f"{as_name(model)}{search}",
            hashlib.sha256(model.read_bytes()).hexdigest()[:16] + search,
        )

    def _match(self, agent: _Entrant, opponent: _Entrant, game: str, seed: int) -> MatchResult:
        games = self.plan.comparison.games
        key = f"{agent.identity} against {opponent.identity}, {games} games, seed {seed}"
        if key in self._matches and opponent.identity and not is_import_path(game):
            return self._matches[key]
        self._matches[key] = evaluate(agent.name, opponent.name, game, games, SEED_OFFSET + seed)
        if time.monotonic() > self._saved_at + SECONDS_BETWEEN_SAVES:
            self._save()
        return self._matches[key]

    def _save(self) -> None:
        matches = {key: match.to_dict() for key, match in self._matches.items()}
        rates = {key: asdict(each) for key, each in self._mistakes.items()}
        document = {"version": MATCHES_VERSION, "matches": matches, "mistake_rates": rates}
        write_atomically(self.out / MATCHES_FILE, json.dumps(document))
        self._saved_at = time.monotonic()

    def _table(self, result: ExperimentResult) -> Iterator[list[Any]]:
        """A run that played no match still has a row, for what else is known of it."""
        keys = list(dict.fromkeys(key for each in result.settings.values() for key in each))
        columns = {"mistake_rate": result.mistakes}
        columns = {
            name: {it.variant: it.by_seed for it in own} for name, own in columns.items() if own
        }
        yield ["variant", "seed", "opponent", "score", "games", "seconds", *keys, *columns]
        for variant in self.plan.variants:
            for seed, _ in self._entrants(variant):
                header = Model.read(variant.run_folder(self.out, seed)).header
                of_the_run = [
                    (header["training"] or {}).get("seconds"),
                    *(result.settings[variant.name].get(key) for key in keys),
                    *(each.get(variant.name, {}).get(seed) for each in columns.values()),
                ]
                matches = [
                    [name, it.score, it.games] for name, it in self._rows[variant.name, seed]
                ]
                for match in matches or [[None] * 3]:
                    yield [variant.name, seed, *match, *of_the_run]


def _baseline(name: str, game: str) -> _Entrant:
    """A model is read once, so that every match is against the same."""
    if bound := bind_model(name, get_game(game)):
        return _Entrant(bound, f"{name} {cast(Model, bound.target).digest}")
    return _Entrant(name, None if is_import_path(name) else name)
