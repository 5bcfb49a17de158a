"""`fourfold lineup`."""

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
    SaveGames,
    Seed,
    kept_games,
    print_json,
)


def lineup(
    agents: Annotated[list[str], typer.Argument(metavar="AGENT...", help="One for each seat.")],
    game: GameName = None,
    games: Annotated[int, typer.Option(help="For each order, rounded up to whole rounds.")] = 400,
    opening_moves: OpeningMoves = 4,
    seed: Seed = 0,
    save_games: SaveGames = None,
    device: Device = None,
    allow_network: AllowNetwork = None,
    json: Json = False,
) -> None:
    """Seat agents in every order round the table, and in every pairing of partners."""
    from ...core.console import console, progress_bar
    from ...core.tables import print_result
    from ...training.evaluation.lineups import Lineup
    from ...training.evaluation.matches import how_to_repeat
    from ...training.evaluation.records import record_writer

    with redirect_stdout(sys.stderr):  # A user's agent may print.
        plan = Lineup(agents, game, games, seed, opening_moves, device)
        with (
            kept_games(save_games),
            progress_bar(console(stderr=True), "Playing", plan.total_games) as show,
            record_writer(save_games, lambda _: show(advance=1)) as save,
        ):
            result = plan.play(save)
    if json:
        print_json(result.to_dict() | how_to_repeat(plan.players, seed, plan.openings))
    else:
        print_result(console(), result)
