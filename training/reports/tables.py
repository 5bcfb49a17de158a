"""Matches and mistake rates as tables."""

from collections.abc import Sequence

from rich.console import Console

from ...core.console import say
from ...core.tables import print_tables
from ...envs import Positions, get_game
from ...envs.positions import describe_turn
from ..evaluation.matches import MatchResult, match_rows
from ..evaluation.mistakes import AccuracyResult


def print_matches(output: Console, results: Sequence[MatchResult]) -> None:
    """One table for each agent."""
    for agent in dict.fromkeys(result.agent for result in results):
        own = [result for result in results if result.agent == agent]
        print_tables(output, dict.fromkeys(own[0].tables(), match_rows(own, with_agent=False)))
    for note in dict.fromkeys(note for result in results for note in result.notes()):
        say(output, f"\n{note}")


def print_accuracy(output: Console, result: AccuracyResult) -> None:
    print_tables(output, result.tables())
    game = get_game(result.game)
    for mistake in result.worst:
        position = Positions.after(game, mistake.moves)
        say(output, f"\nAfter {mistake.moves}, with {describe_turn(position)}:")
        say(output, game.draw_text(position.states[0]))
        change = f"turns a {mistake.result_before} into a {mistake.result_after}"
        say(
            output,
            f"It played {mistake.played}, which {change}. Right: {', '.join(mistake.better)}",
        )
