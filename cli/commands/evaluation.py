"""`fourfold scorecard`, `eval`, `lineup` and `tournament`."""

from typing import Annotated

import typer

from . import flags
from .output import answer, recording, users_output_aside


def scorecard(
    agent: Annotated[str, typer.Argument(help="Such as runs/first, runs/first@64 or minimax:2.")],
    game: flags.GameName = None,
    allow_network: flags.AllowNetwork = None,
    json: flags.Json = False,
) -> None:
    """Give an agent the standard score, against fixed opponents."""
    from ... import training

    with users_output_aside():
        result = training.scorecard(agent, game)
    answer(json, result.to_dict(), result)


def match(
    agent: Annotated[str, typer.Argument(help="Such as runs/first, runs/first@200 or minimax:4.")],
    against: Annotated[list[str], typer.Option(help="An opponent. Repeat it for more matches.")],
    game: flags.GameName = None,
    games: Annotated[int, typer.Option(help="Rounded up to whole rounds of sides.")] = 400,
    opening_moves: flags.OpeningMoves = 4,
    seed: flags.Seed = 0,
    partner: Annotated[
        str | None, typer.Option(help="In teams, who sits opposite. Default: the agent itself.")
    ] = None,
    compare_with: Annotated[
        str | None,
        typer.Option(metavar="AGENT", help="It plays the same matches, for a paired difference."),
    ] = None,
    save_games: flags.SaveGames = None,
    device: flags.Device = None,
    allow_network: flags.AllowNetwork = None,
    json: flags.Json = False,
) -> None:
    """Play matches from random openings, each played from every side."""
    from ...training.evaluation.differences import difference_of
    from ...training.evaluation.matches import Matches, summarise
    from ...training.reports.tables import MatchTables

    agents, played = [agent] if compare_with is None else [agent, compare_with], []
    with users_output_aside():
        plan = Matches(agents, against, partner, game, games, seed, opening_moves, device)
    try:
        with users_output_aside(), recording(save_games, plan.total_games) as save:
            for each in plan.lineups:
                played.append(plan.play_rounds(each, save))
    finally:  # A failure or Ctrl-C in one match does not lose those before it.
        if results := [summarise(each, plan.players) for each in played]:
            pairs = zip(played[::2], played[1::2], strict=False) if compare_with else []
            differences = [difference_of(one, other, plan.players) for one, other in pairs]
            document = {"matches": [each.to_dict() for each in results]} | plan.how_to_repeat()
            if differences:
                document["differences"] = [each.to_dict() for each in differences]
            answer(json, document, MatchTables(results), *(it.notes()[0] for it in differences))


def lineup(
    agents: Annotated[list[str], typer.Argument(metavar="AGENT...", help="One for each seat.")],
    game: flags.GameName = None,
    games: Annotated[int, typer.Option(help="For each order, rounded up to whole rounds.")] = 400,
    opening_moves: flags.OpeningMoves = 4,
    seed: flags.Seed = 0,
    save_games: flags.SaveGames = None,
    device: flags.Device = None,
    allow_network: flags.AllowNetwork = None,
    json: flags.Json = False,
) -> None:
    """Seat agents in every order round the table, and in every pairing of partners."""
    from ...training.evaluation.lineups import Lineup

    with users_output_aside():
        plan = Lineup(agents, game, games, seed, opening_moves, device)
        with recording(save_games, plan.total_games) as save:
            result = plan.play(save)
    answer(json, result.to_dict() | plan.how_to_repeat(), result)


def tournament(
    agents: Annotated[
        list[str],
        typer.Argument(metavar="AGENT...", help="RUN/checkpoints stands for all of a run's."),
    ],
    game: flags.GameName = None,
    games: Annotated[int, typer.Option(help="For each pair, rounded up to whole rounds.")] = 200,
    opening_moves: flags.OpeningMoves = 4,
    seed: flags.Seed = 0,
    anchor: Annotated[
        str, typer.Option(help="Who is rated 0. It joins if it is missing.")
    ] = "random",
    mixed: Annotated[bool, typer.Option("--mixed", help="Draw an agent for each seat.")] = False,
    out: flags.Out = None,
    save_games: flags.SaveGames = None,
    device: flags.Device = None,
    allow_network: flags.AllowNetwork = None,
    json: flags.Json = False,
) -> None:
    """Play a round robin, and rate the agents on the Elo scale."""
    from ...core.folders import new_folder
    from ...training.evaluation.records import GAMES_FILE
    from ...training.evaluation.tournaments.round_robin import RoundRobin
    from ...training.reports.tournament_files import write_tournament

    with new_folder(out, "tournament") as out, users_output_aside():
        plan = RoundRobin(agents, game, games, seed, opening_moves, device, anchor, mixed)
        with recording(save_games or out / GAMES_FILE, plan.total_games) as save:
            result = plan.play(save)
        write_tournament(result, out)
    document = result.to_dict() | {"folder": str(out)}
    answer(json, document, result, f"The plot, JSON and CSV are in {out}")
