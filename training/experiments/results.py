"""What an experiment found, and the file that holds it."""

from pathlib import Path

import pydantic

from ...core.checks import check_format
from ...core.console import Rows
from ...core.storage import write_atomically

RESULTS_FILE = "experiment.json"
RESULTS_VERSION = 1


class Score(pydantic.BaseModel):
    """A variant's mean share of the win against a baseline or another variant."""

    variant: str
    opponent: str
    score: float
    interval: tuple[float, float] | None
    """95%, over seeds, if there are at least two."""
    par: float
    by_seed: dict[int, float]
    by_seat: list[float]


class ExperimentResult(pydantic.BaseModel):
    version: int = RESULTS_VERSION
    name: str
    runs: dict[str, list[str]]
    """For each variant, its runs' folders within the experiment's."""
    failures: dict[str, str] = {}
    """The cause, by run folder."""
    against_baselines: list[Score] = []
    against_each_other: list[Score] = []
    """Each seed's network against the other variant's of the same seed."""

    def write(self, folder: Path) -> None:
        write_atomically(folder / RESULTS_FILE, self.model_dump_json(indent=1))

    @staticmethod
    def read(folder: Path) -> "ExperimentResult":
        path = folder / RESULTS_FILE
        try:
            result = ExperimentResult.model_validate_json(path.read_bytes())
        except pydantic.ValidationError:
            raise ValueError(f"{path} is damaged: run the experiment again") from None
        check_format(path, "results", result.version, RESULTS_VERSION)
        return result

    def tables(self) -> dict[str, Rows]:
        """The cells of each table that has any, headings first, by title."""
        groups = {
            "Against the baselines": self.against_baselines,
            "Against each other": self.against_each_other,
        }
        headings = ["variant", "against", "score", "95%", "par", "seeds", "by seat"]
        return {title: [headings, *map(_row, scores)] for title, scores in groups.items() if scores}


def _row(each: Score) -> list[str]:
    return [
        each.variant,
        each.opponent,
        f"{each.score:.3f}",
        "{:.2f}-{:.2f}".format(*each.interval) if each.interval else "",
        f"{each.par:.2f}",
        str(len(each.by_seed)),
        " ".join(f"{score:.2f}" for score in each.by_seat),
    ]
