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
    compare_with: Annotated[
        str | None,
        typer.Option(metavar="AGENT", help="It plays the same matches, for a paired difference."),
    ] = None,
    save_games: SaveGames = None,
    device: Device = None,
    allow_network: AllowNetwork = None,
    json: Json = False,
) -> None:
    """Play matches from random openings, each played from every side."""
    from ...core.console import console, progress_bar, say
    from ...training.evaluation.arena import random_openings
    from ...training.evaluation.differences import difference_of
    from ...training.evaluation.matches import (
        count_rounds,
        find_players,
        games_in_a_round,
        how_to_repeat,
        play_rounds,
        summarise,
    )
    from ...training.evaluation.records import record_writer
    from ...training.reports.tables import print_matches

    agents = [agent] if compare_with is None else [agent, compare_with]
    partners, results, differences = [] if partner is None else [partner], [], []
    with redirect_stdout(sys.stderr):  # A user's agent may print.
        chosen, players = find_players([*agents, *against, *partners], game, seed, device)
    opponents, allies = (
        players[len(agents) :][: len(against)],
        players[len(agents) + len(against) :],
    )
    round_size = games_in_a_round(chosen, bool(allies))
    openings = random_openings(chosen, count_rounds(round_size, games), opening_moves, seed)
    total = len(openings) * round_size * len(opponents) * len(agents)
    try:
        with (
            redirect_stdout(sys.stderr),
            kept_games(save_games),
            progress_bar(console(stderr=True), "Playing", total) as show,
            record_writer(save_games, lambda _: show(advance=1)) as save,
        ):
            for opponent in opponents:
                show(detail=f"against {opponent.name}")
                matches = []
                for player in players[: len(agents)]:
                    table = [player, opponent, *allies]
                    matches.append((table, play_rounds(chosen, table, openings, seed, save)))
                    results.append(summarise(chosen, *matches[-1]))
                if compare_with is not None:
                    differences.append(difference_of(chosen, *matches))
    finally:
        # A failure or Ctrl-C in one match does not lose those before it.
        if results and json:
            document = {"matches": [result.to_dict() for result in results]}
            document |= how_to_repeat(players, seed, openings)
            compared = {"differences": [each.to_dict() for each in differences]}
            print_json(document | compared if differences else document)
        elif results:
            print_matches(console(), results)
            for each in differences:
                say(console(), f"\n{each.notes()[0]}")
