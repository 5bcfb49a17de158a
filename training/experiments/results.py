"""What an experiment found, and the file that holds it."""

from pathlib import Path
from typing import Any

import pydantic

from ...core.checks import check_format
from ...core.settings import Settings
from ...core.storage import DamagedFileError, write_atomically
from ...core.tables import Rows, Tabular, span
from ..evaluation.scorecards.result import about_seen

RESULTS_FILE = "experiment.json"
RESULTS_VERSION = 1


class Comparison(Settings):
    """The `comparison` table of an experiment's file."""

    baselines: list[str] = pydantic.Field(["random", "minimax:1", "minimax:2"], max_length=20)
    games: int = pydantic.Field(400, ge=1, le=100_000)
    simulations: int = pydantic.Field(0, ge=0, le=100_000)
    each_other: bool = True
    mistakes: bool = False
    scorecard: bool = True


class Score(pydantic.BaseModel):
    """A variant's mean share of the win against a baseline or another variant."""

    variant: str
    opponent: str
    score: float
    interval: tuple[float, float] | None
    """95%, for the luck of the seeds and of the games, if there are at least two seeds."""
    par: float
    by_seed: dict[int, float]
    by_seat: list[float]


class Mistakes(pydantic.BaseModel):
    """A variant's mean mistake rate on the solver's test positions."""

    variant: str
    rate: float
    interval: tuple[float, float] | None
    by_seed: dict[int, float]


class MeanScorecard(pydantic.BaseModel):
    """The mean of the scores on a variant's scorecards."""

    variant: str
    score: float
    interval: tuple[float, float] | None
    by_seed: dict[int, float]
    seen: list[str]


class ExperimentResult(pydantic.BaseModel, Tabular):
    """What `run_experiment` found."""

    version: int = RESULTS_VERSION
    name: str
    source: str | None = None
    """The experiment's file, seen from its folder, or the name of a shipped one."""
    comparison: Comparison | None = None
    runs: dict[str, list[str]]
    """For each variant, its runs' folders within the experiment's."""
    failures: dict[str, str] = {}
    """The cause, by run folder."""
    extended: dict[str, list[str]] = {}
    """The smaller budgets that a run had before, by its folder."""
    scorecards: list[MeanScorecard] = []
    """For each variant: its `score`, `interval`, scores `by_seed`, and what it has `seen`."""
    against_baselines: list[Score] = []
    against_each_other: list[Score] = []
    """Each seed's network against the other variant's of the same seed."""
    mistakes: list[Mistakes] = []
    settings: dict[str, dict[str, Any]] = {}
    """For each variant, the settings that vary."""
    grid: dict[str, list[Any]] = {}
    points: dict[str, dict[str, Any]] = {}
    """For each variant, its place in the grid."""

    def write(self, folder: Path) -> None:
        write_atomically(folder / RESULTS_FILE, self.model_dump_json(indent=1))

    @staticmethod
    def read(folder: Path) -> "ExperimentResult":
        path = folder / RESULTS_FILE
        try:
            result = ExperimentResult.model_validate_json(path.read_bytes())
        except pydantic.ValidationError:
            raise DamagedFileError(f"{path} is damaged: run the experiment again") from None
        check_format(path, "results", result.version, RESULTS_VERSION)
        return result

    def tables(self) -> dict[str, Rows]:
        """The cells of each table that has any, headings first, by title."""
        groups = {
            "Against the baselines": self.against_baselines,
            "Against each other": self.against_each_other,
        }
        headings = ["variant", "against", "score", "95%", "par", "seeds", "by seat"]
        tables = {title: [headings, *map(_row, each)] for title, each in groups.items()}
        tables["Mistakes"] = [["variant", "rate", "95%", "seeds"], *map(_errs, self.mistakes)]
        tables["Scorecard"] = [["variant", "score", "95%", "seeds"]] + [
            [each.variant, f"{each.score:.3f}", span(each.interval), str(len(each.by_seed))]
            for each in self.scorecards
        ]
        return {title: rows for title, rows in tables.items() if rows[1:]}

    def notes(self) -> list[str]:
        notes = [note for each in self.scorecards for note in about_seen(each.variant, each.seen)]
        if budgets := dict.fromkeys(it for each in self.extended.values() for it in each):
            notes.append(
                f"{len(self.extended)} of {sum(map(len, self.runs.values()))} runs were extended, "
                f"from {' and '.join(budgets)}. Their learning rate fell and rose again, so they "
                "differ from runs that had the whole budget from the start."
            )
        return notes


def _errs(each: Mistakes) -> list[str]:
    interval = "{:.1%} to {:.1%}".format(*each.interval) if each.interval else ""
    return [each.variant, f"{each.rate:.2%}", interval, str(len(each.by_seed))]


def _row(each: Score) -> list[str]:
    return [
        each.variant,
        each.opponent,
        f"{each.score:.3f}",
        span(each.interval),
        f"{each.par:.2f}",
        str(len(each.by_seed)),
        " ".join(f"{score:.2f}" for score in each.by_seat),
    ]
