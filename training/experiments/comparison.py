"""Scoring an experiment's networks against the baselines and against each other."""

import hashlib
import itertools
import json
from collections.abc import Callable, Container
from contextlib import suppress
from pathlib import Path

import numpy as np

from ...core.storage import write_atomically
from ..evaluation.matches import MatchResult, evaluate
from ..evaluation.statistics import seed_interval
from ..runs.folder import RunFolder
from .plan import Plan, Variant
from .results import Score

MATCHES_FILE = "matches.json"
MATCHES_VERSION = 1
SEED_OFFSET = 2**63  # Keeps these openings apart from any that a run was measured on.


class Referee:
    """It remembers each match under the content of its models, and never plays one twice."""

    def __init__(self, plan: Plan, out: Path, failed: Container[Path]) -> None:
        self.plan, self.out, self.failed = plan, out, failed
        self._known: dict[str, MatchResult] = {}
        with suppress(OSError, ValueError, KeyError, TypeError):  # If it is lost, play them again.
            stored = json.loads((out / MATCHES_FILE).read_bytes())["matches"]
            self._known = {key: MatchResult.from_dict(match) for key, match in stored.items()}

    def compare(self, on_progress: Callable[[int, int], None]) -> tuple[list[Score], list[Score]]:
        """The scores against the baselines, and those against each other."""
        variants = self.plan.variants
        pairs: list[tuple[Variant, Variant | str]] = [
            *itertools.product(variants, self.plan.comparison.baselines),
            *(
                (first, second)
                for first, second in itertools.permutations(variants, 2)
                if first.config.game == second.config.game
            ),
        ]
        baselines, each_other = [], []
        for done, (variant, opponent) in enumerate(pairs):
            on_progress(done, len(pairs))
            if score := self._score(variant, opponent):
                (baselines if isinstance(opponent, str) else each_other).append(score)
        return baselines, each_other

    def _score(self, variant: Variant, opponent: Variant | str) -> Score | None:
        matches = {}
        for seed in self.plan.seeds:
            players = [self._player(each, seed) for each in (variant, opponent)]
            if players[0] and players[1]:
                matches[seed] = self._match(players[0], players[1], variant.config.game, seed)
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

    def _player(self, who: Variant | str, seed: int) -> tuple[str, str] | None:
        """An agent's name and what identifies it, unless its run failed."""
        if isinstance(who, str):
            return who, who
        if (folder := who.run_folder(self.out, seed)) in self.failed:
            return None
        model, simulations = RunFolder(folder).model, self.plan.comparison.simulations
        search = f"@{simulations}" if simulations else ""
        return f"{model}{search}", hashlib.sha256(model.read_bytes()).hexdigest()[:16] + search

    def _match(
        self, agent: tuple[str, str], opponent: tuple[str, str], game: str, seed: int
    ) -> MatchResult:
        games = self.plan.comparison.games
        key = f"{agent[1]} against {opponent[1]}, {games} games, seed {seed}"
        if key not in self._known:
            self._known[key] = evaluate(agent[0], opponent[0], game, games, SEED_OFFSET + seed)
            matches = {key: match.to_dict() for key, match in self._known.items()}
            document = {"version": MATCHES_VERSION, "matches": matches}
            write_atomically(self.out / MATCHES_FILE, json.dumps(document))
        return self._known[key]
