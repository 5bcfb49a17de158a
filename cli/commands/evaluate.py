"""`fourfold eval`."""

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


def match(
    agent: Annotated[str, typer.Argument(help="Such as runs/first, runs/first@200 or minimax:4.")],
    against: Annotated[list[str], typer.Option(help="An opponent. Repeat it for more matches.")],
    game: GameName = None,
    games: Annotated[int, typer.Option(help="Rounded up to whole rounds of sides.")] = 400,
    opening_moves: OpeningMoves = 4,
    seed: Seed = 0,
    partner: Annotated[
        str | None, typer.Option(help="In teams, who sits opposite. Default: the agent itself.")
    ] = None,
    save_games: SaveGames = None,
    device: Device = None,
    allow_network: AllowNetwork = None,
    json: Json = False,
) -> None:
    """Play matches from random openings, each played from every side."""
    from ...core.console import console, progress_bar
    from ...training.evaluation.arena import random_openings
    from ...training.evaluation.matches import (
        count_rounds,
        find_players,
        games_in_a_round,
        play_rounds,
        summarise,
    )
    from ...training.evaluation.records import GameRecord, record_writer
    from ...training.reports.tables import print_matches

    partners, results = [] if partner is None else [partner], []
    with redirect_stdout(sys.stderr):  # A user's agent may print.
        chosen, (player, *others) = find_players([agent, *against, *partners], game, seed, device)
    opponents, allies = others[: len(against)], others[len(against) :]
    round_size = games_in_a_round(chosen, bool(allies))
    openings = random_openings(chosen, count_rounds(round_size, games), opening_moves, seed)
    total = len(openings) * round_size * len(opponents)
    try:
        with (
            redirect_stdout(sys.stderr),
            kept_games(save_games),
            record_writer(save_games) as save,
            progress_bar(console(stderr=True), "Playing", total) as show,
        ):

            def finished(record: GameRecord) -> None:
                save(record)
                show(advance=1)

            for opponent in opponents:
                show(detail=f"against {opponent.name}")
                players = [player, opponent, *allies]
                played = play_rounds(chosen, players, openings, seed, on_record=finished)
                results.append(summarise(chosen, players, played))
    finally:
        # A failure or Ctrl-C in one match does not lose those before it.
        if results and json:
            print_json({"matches": [result.to_dict() for result in results]})
        elif results:
            print_matches(console(), results)
