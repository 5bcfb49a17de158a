"""A scorecard's figures, and how they are shown."""

from dataclasses import dataclass

from ....core.tables import Result, Rows, span
from ..mistakes import percent_span
from ..statistics import Interval, mean_interval


@dataclass(frozen=True)
class ScenarioScore:
    """The agent's score in one scenario, with its 95% confidence interval."""

    name: str
    score: float
    interval: Interval
    par: float
    """The score that would be a tie."""
    games: int


@dataclass(frozen=True)
class Reference:
    """A well-known agent's score on the same scorecard."""

    agent: str
    score: float


@dataclass(frozen=True)
class Scorecard(Result):
    """The result of `scorecard`: an agent's standard score, and its score in each scenario."""

    scorecard: int
    """The scorecard's version. Scores of different versions cannot be compared."""
    game: str
    """The game's full name."""
    agent: str
    """The agent's name."""
    weights: str | None
    """The digest of the agent's model, if it is one."""
    fourfold: str
    """The version of Fourfold that played the games."""
    score: float
    """The mean of the scenarios' scores, each of which is a mean share of the win."""
    interval: Interval
    """The score's 95% confidence interval, for the luck of the games."""
    worst: float
    """The lowest of the scenarios' scores."""
    seen: list[str]
    """The scorecard opponents that this model trained against, started from, or is a copy of."""
    scenarios: list[ScenarioScore]
    """Each scenario's `name`, `score`, `interval`, `par` (a tie) and number of `games`."""
    references: list[Reference]
    """Each well-known `agent` with its `score`, the best first."""
    mistake_rate: float | None = None
    """The mistake rate on the solver's test positions, if there is one. It is not in the score."""
    mistake_interval: Interval | None = None
    """The mistake rate's 95% confidence interval."""

    def tables(self) -> dict[str, Rows]:
        """Return the cells of the tables of scenarios and of reference agents, by title."""
        scenario_rows = [
            [scenario.name, f"{scenario.score:.3f}", span(scenario.interval), str(scenario.games)]
            for scenario in self.scenarios
        ]

        ranking = [Reference(f"> {self.agent}", self.score)]
        ranking += [reference for reference in self.references if reference.agent != self.agent]
        ranking.sort(key=lambda reference: -reference.score)
        ranking_rows = [[reference.agent, f"{reference.score:.3f}"] for reference in ranking]

        title = f"Scorecard {self.scorecard} at {self.game} ({self.scenarios[0].par:.2f} is a tie)"
        return {
            title: [["opponents", "score", "95% CI", "games"], *scenario_rows],
            "Other agents' scores on this scorecard": [["agent", "score"], *ranking_rows],
        }

    def notes(self) -> list[str]:
        """Return a summary, and a note if any opponent is not held out."""
        low, high = self.interval
        worst = min(self.scenarios, key=lambda scenario: scenario.score)
        summary = (
            f"{self.agent} scores {self.score:.3f} on the scorecard (95% CI: {low:.3f} to "
            f"{high:.3f}). Its lowest score is {worst.score:.3f}, against {worst.name}."
        )
        if self.mistake_interval:
            summary += (
                f" Its mistake rate is {self.mistake_rate:.1%} on the test positions "
                f"(95% CI: {percent_span(self.mistake_interval)})."
            )
        return [summary, *notes_on_seen(self.agent, self.seen)]


def overall_interval(scenarios: list[ScenarioScore]) -> Interval:
    """Return the 95% interval for the mean of the scenarios' scores."""
    scores = [scenario.score for scenario in scenarios]
    return mean_interval(scores, [scenario.interval for scenario in scenarios])


def notes_on_seen(agent: str, seen: list[str]) -> list[str]:
    """Return a note that names the opponents that are not held out, if there are any."""
    if not seen:
        return []
    return [
        f"Not every opponent is held out: {agent} is, started from or trained against "
        f"{', '.join(seen)}."
    ]
