"""Matches and mistakes, as the terminal shows them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...core.tables import Rows, Tabular
from ...envs import Positions
from ...envs.positions import describe_turn
from ..evaluation.matches import MatchResult, match_rows
from ..evaluation.mistakes import AccuracyResult


@dataclass
class MatchTables(Tabular):
    """One for each agent."""

    results: Sequence[MatchResult]

    def tables(self) -> dict[str, Rows]:
        by_title: dict[str, list[MatchResult]] = {}
        for result in self.results:
            by_title.setdefault(next(iter(result.tables())), []).append(result)
        return {title: match_rows(own, with_agent=False) for title, own in by_title.items()}

    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for result in self.results for note in result.notes()))


def describe_mistakes(result: AccuracyResult) -> Iterator[str]:
    for mistake in result.worst:
        position = Positions.after(result.game, mistake.moves)
        yield (
            f"After {mistake.moves}, with {describe_turn(position)}:\n"
            f"{position.game.draw_text(position.states[0])}\n"
            f"It played {mistake.played}, which turns a {mistake.result_before} into a "
            f"{mistake.result_after}. Right: {', '.join(mistake.better)}"
        )
