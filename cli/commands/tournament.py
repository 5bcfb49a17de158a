"""`fourfold tournament`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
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


def tournament(
    agents: Annotated[
        list[str],
        typer.Argument(
            metavar="AGENT...",
            help="RUN/checkpoints stands for all of a run's. random joins to anchor the ratings.",
        ),
    ],
    game: GameName = None,
    games: Annotated[int, typer.Option(help="For each pair, rounded up to whole rounds.")] = 200,
    opening_moves: OpeningMoves = 4,
    seed: Seed = 0,
    out: Annotated[
        Path | None, typer.Option(help="A new or empty folder. Default: a new one under runs/.")
    ] = None,
    save_games: SaveGames = None,
    device: Device = None,
    allow_network: AllowNetwork = None,
    json: Json = False,
) -> None:
    """Play a round robin, and rate the agents on the Elo scale."""
    from ...core.console import console, print_table, progress_bar, say
    from ...core.folders import require_empty, unused_folder
    from ...training.evaluation.tournaments import RoundRobin
    from ...training.reports.tournament_files import (
        GAMES_FILE,
        cross_rows,
        rating_rows,
        write_tournament,
    )

    out = out or unused_folder("tournament")
    require_empty(out)
    save_games = save_games or out / GAMES_FILE
    with redirect_stdout(sys.stderr):  # A user's agent may print.
        plan = RoundRobin(agents, game, games, seed, opening_moves, device)
        with (
            kept_games(save_games),
            progress_bar(console(stderr=True), "Playing", plan.total_games) as show,
        ):
            out.mkdir(parents=True, exist_ok=True)
            result = plan.play(save_games, lambda: show(advance=1))
    write_tournament(result, out)

    if json:
        print_json(result.to_dict() | {"folder": str(out)})
        return
    output, match = console(), result.matches[0]
    print_table(output, f"\nRatings at {result.game}", rating_rows(result), text_columns=2)
    title = f"\nScore of each row against each column ({match.games} games; par is {match.par:.2f})"
    print_table(output, title, cross_rows(result), text_columns=2)
    say(output, f"\nThe plot, JSON and CSV are in {out}")
