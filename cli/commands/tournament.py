"""`fourfold tournament`."""

import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

from .flags import (
    AllowNetwork,
    Device,
    GameName,
    Json,
    OpeningMoves,
    Out,
    SaveGames,
    Seed,
    kept_games,
    print_json,
)


def tournament(
    agents: Annotated[
        list[str],
        typer.Argument(
            metavar="AGENT...",
            help="RUN/checkpoints stands for all of a run's.",
        ),
    ],
    game: GameName = None,
    games: Annotated[int, typer.Option(help="For each pair, rounded up to whole rounds.")] = 200,
    opening_moves: OpeningMoves = 4,
    seed: Seed = 0,
    anchor: Annotated[
        str, typer.Option(help="Who is rated 0. It joins if it is missing.")
    ] = "random",
    mixed: Annotated[bool, typer.Option("--mixed", help="Draw an agent for each seat.")] = False,
    out: Out = None,
    save_games: SaveGames = None,
    device: Device = None,
    allow_network: AllowNetwork = None,
    json: Json = False,
) -> None:
    """Play a round robin, and rate the agents on the Elo scale."""
    from ...core.console import console, progress_bar, say
    from ...core.folders import new_folder
    from ...core.tables import print_result
    from ...training.evaluation.records import record_writer
    from ...training.evaluation.tournaments.round_robin import RoundRobin
    from ...training.reports.tournament_files import (
        GAMES_FILE,
        write_tournament,
    )

    # A user's agent may print.
    with new_folder(out, "tournament") as out, redirect_stdout(sys.stderr):
        plan = RoundRobin(agents, game, games, seed, opening_moves, device, anchor, mixed)
        save_games = save_games or out / GAMES_FILE
        with (
            kept_games(save_games),
            progress_bar(console(stderr=True), "Playing", plan.total_games) as show,
            record_writer(save_games, lambda _: show(advance=1)) as save,
        ):
            result = plan.play(save)
        write_tournament(result, out)

    if json:
        print_json(result.to_dict() | {"folder": str(out)})
        return
    print_result(output := console(), result)
    say(output, f"\nThe plot, JSON and CSV are in {out}")
