"""Scoring an experiment's networks against the baselines and against each other."""

import hashlib
import itertools
import json
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...agents import NetworkAgent, load_model, make_agent
from ...agents.networks.model_file import read_model, weights_of
from ...core.import_paths import is_import_path
from ...core.storage import checksum, write_atomically
from ...core.tables import csv_text
from ..evaluation.matches import MatchResult, evaluate
from ..evaluation.mistakes import accuracy
from ..evaluation.statistics import seed_interval
from ..runs.folder import RunFolder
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
        self._mistakes: dict[str, float] = {}
        self._rows: list[tuple[Variant, int, MatchResult]] = []
        self._saved_at = time.monotonic()
        with suppress(OSError, ValueError, KeyError, TypeError):  # If it is lost, play them again.
            stored = json.loads((out / MATCHES_FILE).read_bytes())
            self._matches = {
                key: MatchResult.from_dict(it) for key, it in stored["matches"].items()
            }
            self._mistakes = dict(stored.get("mistakes", {}))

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
        for seed, agent in self._entrants(variant):
            if isinstance(opponent, str):
                matches[seed] = self._match(agent, self._baseline(opponent, game), game, seed)
                self._rows.append((variant, seed, matches[seed]))
            elif rival := self._entrant(opponent.run_folder(self.out, seed), game):
                matches[seed] = self._match(agent, rival, game, seed)
        if not matches:
            return None
        scores = np.array([match.score for match in matches.values()])
        return Score(
            variant=variant.name,
            opponent=opponent if isinstance(opponent, str) else opponent.name,
            score=float(scores.mean()),
            interval=seed_interval(scores),
            par=next(iter(matches.values())).par,
            by_seed={seed: match.score for seed, match in matches.items()},
            by_seat=np.mean([match.by_seat for match in matches.values()], axis=0).tolist(),
        )

    def _judge(self, variant: Variant) -> list[Mistakes]:
        rates = {}
        for seed, (name, identity) in self._entrants(variant):
            if (key := str(identity)) not in self._mistakes:
                self._mistakes[key] = accuracy(name, game=variant.config.game, worst=0).overall.rate
            rates[seed] = self._mistakes[key]
        if not len(values := np.array([*rates.values()])):
            return []
        mean, interval = float(values.mean()), seed_interval(values)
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
            f"{model}{search}", hashlib.sha256(model.read_bytes()).hexdigest()[:16] + search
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
        document = {"version": MATCHES_VERSION, "matches": matches, "mistakes": self._mistakes}
        write_atomically(self.out / MATCHES_FILE, json.dumps(document))
        self._saved_at = time.monotonic()

    def _table(self, result: ExperimentResult) -> Iterator[list[Any]]:
        keys = list(dict.fromkeys(key for each in result.settings.values() for key in each))
        rates = {each.variant: each.by_seed for each in result.mistakes}
        yield [
            "variant",
            "seed",
            "opponent",
            "score",
            "games",
            "seconds",
            *keys,
            *["mistake_rate"] * bool(rates),
        ]
        for variant, seed, match in self._rows:
            header = read_model(RunFolder(variant.run_folder(self.out, seed)).model)[0]
            seconds = (header["training"] or {}).get("seconds")
            settings = [result.settings[variant.name].get(key) for key in keys]
            rate = [rates[variant.name][seed]] if rates else []
            yield [
                variant.name,
                seed,
                match.opponent,
                match.score,
                match.games,
                seconds,
                *settings,
                *rate,
            ]


def _baseline(name: str, game: str) -> _Entrant:
    if is_import_path(name):
        return _Entrant(name, None)
    if isinstance(agent := make_agent(name, game, 0), NetworkAgent):
        return _Entrant(name, f"{name} {checksum(weights_of(agent.network))}")
    return _Entrant(name, name)
