"""What the scorecard found."""

from dataclasses import dataclass

from ....core.tables import Result, Rows, span
from ..statistics import Interval, mean_interval


@dataclass(frozen=True)
class ScenarioScore:
    name: str
    score: float
    interval: tuple[float, float]
    par: float
    games: int


@dataclass(frozen=True)
class Reference:
    agent: str
    score: float


@dataclass(frozen=True)
class Scorecard(Result):
    """What `scorecard` found."""

    scorecard: int
    """Its version. Scores of different versions do not compare."""
    game: str
    """The game's full name."""
    agent: str
    """Its name."""
    weights: str | None
    """The digest of the agent's model, if it is one."""
    fourfold: str
    """The version that played it."""
    score: float
    """The mean of the scenarios' shares of the win."""
    interval: tuple[float, float]
    """95%, for the luck of the games."""
    worst: float
    """The least of the scenarios' scores."""
    seen: list[str]
    """The opponents that the model is known to have trained against, or started from."""
    scenarios: list[ScenarioScore]
    """Each has a `name`, `score`, `interval`, `par` and number of `games`."""
    references: list[Reference]
    """Each has an `agent` and its `score`. The best is first."""
    mistake_rate: float | None = None
    """In a game with a solver, on its test positions. It is no part of the score."""
    mistake_interval: tuple[float, float] | None = None
    """95%."""

    def tables(self) -> dict[str, Rows]:
        scenarios = [
            [each.name, f"{each.score:.3f}", span(each.interval), str(each.games)]
            for each in self.scenarios
        ]
        own = Reference(f"> {self.agent}", self.score)
        others = [each for each in self.references if each.agent != self.agent]
        ranked = sorted([own, *others], key=lambda each: -each.score)
        title = f"Scorecard {self.scorecard} at {self.game} (par is {self.scenarios[0].par:.2f})"
        return {
            title: [["against", "score", "95%", "games"], *scenarios],
            "Among the references": [
                ["agent", "score"],
                *([each.agent, f"{each.score:.3f}"] for each in ranked),
            ],
        }

    def notes(self) -> list[str]:
        worst, (low, high) = min(self.scenarios, key=lambda each: each.score), self.interval
        sentences = [
            f"{self.agent} scores {self.score:.3f} (95%: {low:.3f} to {high:.3f}).",
            f"Its worst is {worst.score:.3f}, against {worst.name}.",
        ]
        if self.mistake_interval:
            between = "{:.1%} to {:.1%}".format(*self.mistake_interval)
            sentences.append(f"It errs in {self.mistake_rate:.1%} of test positions ({between}).")
        return [" ".join(sentences), *about_seen(self.agent, self.seen)]


def overall_interval(scenarios: list[ScenarioScore]) -> Interval:
    """Return the 95% interval for the mean of the scenarios' scores."""
    scores = [scenario.score for scenario in scenarios]
    return mean_interval(scores, [scenario.interval for scenario in scenarios])


def about_seen(agent: str, seen: list[str]) -> list[str]:
    if not seen:
        return []
    return [f"Not held out: {agent} is, started from or trained against {', '.join(seen)}."]
