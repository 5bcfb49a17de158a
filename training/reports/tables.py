"""Matches and mistake rates as tables."""

from collections.abc import Sequence

from rich.console import Console

from ...core.console import Rows, print_table, say
from ...envs import Positions, get_game
from ...envs.positions import describe_turn
from ..evaluation.matches import MatchResult
from ..evaluation.mistakes import AccuracyResult


def match_rows(results: Sequence[MatchResult], with_agent: bool = True) -> Rows:
    """The cells of a table of matches, headings first."""
    rows = [["agent", "against", "W-D-L", "score", "95%", "by seat", "distinct", "margin"]]
    rows += [
        [
            result.agent,
            result.opponent,
            f"{result.wins}-{result.draws}-{result.losses}",
            f"{result.score:.3f}",
            "{:.2f}-{:.2f}".format(*result.interval),
            " ".join(f"{score:.2f}" for score in result.by_seat),
            f"{result.distinct_games}/{result.games}",
            "" if result.mean_margin is None else f"{result.mean_margin:+.1f}",
        ]
        for result in results
    ]
    last = None if any(result.mean_margin is not None for result in results) else -1
    return [row[0 if with_agent else 1 : last] for row in rows]


def print_matches(output: Console, results: Sequence[MatchResult]) -> None:
    """One table for each agent."""
    for agent in dict.fromkeys(result.agent for result in results):
        own = [result for result in results if result.agent == agent]
        who = f"{agent} beside {own[0].partner}" if own[0].partner else agent
        title = f"\n{who} at {own[0].game} (score is the share of the win; par is {own[0].par:.2f})"
        print_table(output, title, match_rows(own, with_agent=False))


def print_accuracy(output: Console, result: AccuracyResult) -> None:
    for heading, rates in (("set", result.by_set), ("stage", [*result.by_stage, result.overall])):
        rows = [[heading, "positions", "mistakes", "rate", "95%"]]
        for each in rates:
            interval = "{:.1%} to {:.1%}".format(*each.interval)
            rows.append(
                [each.name, str(each.positions), str(each.mistakes), f"{each.rate:.2%}", interval]
            )
        print_table(output, f"\nMistakes of {result.agent} by {heading}", rows)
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
