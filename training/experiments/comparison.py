"""Scoring an experiment's networks against the baselines and against each other."""

import hashlib
import itertools
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
import pydantic

from ...agents.networks.model_file import Model
from ...agents.registry import as_name
from ...core.import_paths import is_import_path
from ...core.storage import write_atomically
from ...core.tables import csv_text
from ...envs import get_game
from ..evaluation.matches import MatchResult, evaluate
from ..evaluation.mistakes import MistakeRate, accuracy
from ..evaluation.scorecards.play import scorecard
from ..evaluation.scorecards.protocol import has_scorecard, protocol
from ..evaluation.scorecards.result import Scorecard, overall_interval
from ..evaluation.statistics import Interval, seed_interval
from ..runs.folder import RunFolder
from ..runs.inputs import bind_model
from .plan import Plan, Variant
from .results import ExperimentResult, MeanScorecard, Mistakes, Score

MATCHES_FILE = "matches.json"
MATCHES_VERSION = 1
TABLE_FILE = "results.csv"
SEED_OFFSET = 2**63  # Keeps these openings apart from any that a run was measured on.
SECONDS_BETWEEN_SAVES = 5

Found = TypeVar("Found")


class _Known(pydantic.BaseModel):
    """What has been measured, by the identities of those who played."""

    version: int = MATCHES_VERSION
    matches: dict[str, MatchResult] = {}
    mistake_rates: dict[str, MistakeRate] = {}
    scorecards: dict[int, dict[str, Scorecard]] = {}
    """By version first."""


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
        self._rows = defaultdict[tuple[str, int], list[tuple[str, MatchResult]]](list)
        self._trainings: dict[Path, dict[str, Any]] = {}
        self._known, self._saved_at = _Known(), time.monotonic()
        with suppress(OSError, pydantic.ValidationError):  # If it is lost, play them again.
            self._known = _Known.model_validate_json((out / MATCHES_FILE).read_bytes())

    def compare(self, result: ExperimentResult, on_progress: Callable[[int, int], None]) -> None:
        """Fill in the scores of `result`, and write `results.csv`."""
        variants, comparison = self.plan.variants, self.plan.comparison
        for variant in variants:
            list(self._entrants(variant))  # Reads their models, even if nothing is to be played.
        jobs: list[tuple[list[Any], Callable[[], Any]]] = [
            (result.against_baselines, partial(self._score, *pair))
            for pair in itertools.product(variants, comparison.baselines)
        ]
        for one, other in itertools.permutations(variants if comparison.each_other else [], 2):
            if one.config.game == other.config.game:
                jobs.append((result.against_each_other, partial(self._score, one, other)))
        for variant in variants:
            if comparison.mistakes:
                jobs.append((result.mistakes, partial(self._judge, variant)))
            if comparison.scorecard and has_scorecard(get_game(variant.config.game)):
                jobs.append((result.scorecards, partial(self._mean_scorecard, variant)))
        try:
            for done, (found, job) in enumerate(jobs):
                on_progress(done, len(jobs))
                found += filter(None, [job()])
        finally:
            self._save()
        result.extended = {
            folder.relative_to(self.out).as_posix(): budgets
            for folder, training in self._trainings.items()
            if (budgets := training.get("extended_from"))
        }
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
        mean, interval = _over_seeds(by_seed, matches.values())
        return Score(
            variant=variant.name,
            opponent=name,
            score=mean,
            interval=interval,
            par=next(iter(matches.values())).par,
            by_seed=by_seed,
            by_seat=np.mean([match.by_seat for match in matches.values()], axis=0).tolist(),
        )

    def _judge(self, variant: Variant) -> Mistakes | None:
        def measure(name: str) -> MistakeRate:
            return accuracy(name, game=variant.config.game, worst=0).overall

        if not (found := self._measured(variant, self._known.mistake_rates, measure)):
            return None
        rates = {seed: each.rate for seed, each in found.items()}
        mean, interval = _over_seeds(rates, found.values())
        return Mistakes(variant=variant.name, rate=mean, interval=interval, by_seed=rates)

    def _mean_scorecard(self, variant: Variant) -> MeanScorecard | None:
        known = self._known.scorecards.setdefault(protocol().version, {})
        if not (found := self._measured(variant, known, partial(scorecard, quiet=True))):
            return None
        # A stored scorecard may be from a release that combined its scenarios' intervals wrongly.
        found = {
            seed: replace(card, interval=overall_interval(card.scenarios))
            for seed, card in found.items()
        }
        scores = {seed: each.score for seed, each in found.items()}
        mean, interval = _over_seeds(scores, found.values())
        seen = sorted({name for each in found.values() for name in each.seen})
        return MeanScorecard(
            variant=variant.name, score=mean, interval=interval, by_seed=scores, seen=seen
        )

    def _measured(
        self, variant: Variant, known: dict[str, Found], measure: Callable[[str], Found]
    ) -> dict[int, Found]:
        """For each seed."""
        found = {}
        for seed, (name, identity) in self._entrants(variant):
            if (key := str(identity)) not in known:
                known[key] = measure(name)
                self._save_if_due()
            found[seed] = known[key]
        return found

    def _entrants(self, variant: Variant) -> Iterator[tuple[int, _Entrant]]:
        for seed in self.plan.seeds:
            if entrant := self._entrant(variant.run_folder(self.out, seed), variant.config.game):
                yield seed, entrant

    def _read_entrant(self, folder: Path, game: str) -> _Entrant | None:
        if folder in self.failures:
            return None
        model, simulations = RunFolder(folder).model, self.plan.comparison.simulations
        try:
            (stored := Model.read(model)).network(get_game(game))
        except ValueError as error:
            self.failures[folder] = (
                f"{error}. Delete it, and run the experiment again to restore it"
            )
            return None
        self._trainings[folder] = stored.header["training"] or {}
        search = f"@{simulations}" if simulations else ""
        return _Entrant(
            f"{as_name(model)}{search}",
            hashlib.sha256(model.read_bytes()).hexdigest()[:16] + search,
        )

    def _match(self, agent: _Entrant, opponent: _Entrant, game: str, seed: int) -> MatchResult:
        games = self.plan.comparison.games
        key = f"{agent.identity} against {opponent.identity}, {games} games, seed {seed}"
        matches = self._known.matches
        if key not in matches or not opponent.identity or is_import_path(game):
            matches[key] = evaluate(agent.name, opponent.name, game, games, SEED_OFFSET + seed)
            self._save_if_due()
        return matches[key]

    def _save_if_due(self) -> None:
        if time.monotonic() > self._saved_at + SECONDS_BETWEEN_SAVES:
            self._save()

    def _save(self) -> None:
        write_atomically(self.out / MATCHES_FILE, self._known.model_dump_json())
        self._saved_at = time.monotonic()

    def _table(self, result: ExperimentResult) -> Iterator[list[Any]]:
        """A run that played no match still has a row, for what else is known of it."""
        keys = list(dict.fromkeys(key for each in result.settings.values() for key in each))
        columns = {"mistake_rate": result.mistakes, "scorecard": result.scorecards}
        columns = {
            name: {it.variant: it.by_seed for it in own} for name, own in columns.items() if own
        }
        extended = ["extended_from"] * bool(result.extended)
        yield [
            "variant",
            "seed",
            "opponent",
            "score",
            "games",
            "seconds",
            *keys,
            *columns,
            *extended,
        ]
        for variant in self.plan.variants:
            for seed, _ in self._entrants(variant):
                training = self._trainings[variant.run_folder(self.out, seed)]
                of_the_run = [
                    training.get("seconds"),
                    *(result.settings[variant.name].get(key) for key in keys),
                    *(each.get(variant.name, {}).get(seed) for each in columns.values()),
                    *(", ".join(training.get(key, [])) for key in extended),
                ]
                matches = [
                    [name, it.score, it.games] for name, it in self._rows[variant.name, seed]
                ]
                for match in matches or [[None] * 3]:
                    yield [variant.name, seed, *match, *of_the_run]


def _over_seeds(
    by_seed: dict[int, float], measured: Iterable[MatchResult | MistakeRate | Scorecard]
) -> tuple[float, Interval | None]:
    values = [*by_seed.values()]
    return float(np.mean(values)), seed_interval(values, [each.interval for each in measured])


def _baseline(name: str, game: str) -> _Entrant:
    """A model is read once, so that every match is against the same."""
    if bound := bind_model(name, get_game(game)):
        return _Entrant(bound, f"{name} {cast(Model, bound.target).digest}")
    return _Entrant(name, None if is_import_path(name) else name)
