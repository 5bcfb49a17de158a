"""`fourfold eval`."""

import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

from .options import GameName, Json, OpeningMoves, Seed, print_json


def match(
    agent: Annotated[str, typer.Argument(help="Such as runs/first, runs/first@200 or minimax:4.")],
    against: Annotated[list[str], typer.Option(help="An opponent. Repeat it for more matches.")],
    game: GameName = None,
    games: Annotated[int, typer.Option(help="Rounded up to whole rounds of sides.")] = 400,
    opening_moves: OpeningMoves = 4,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Play matches from random openings, each played from every side."""
    from ..training.display import console, print_matches, progress_bar
    from ..training.evaluation import count_rounds, find_players, play_match

    results = []
    with redirect_stdout(sys.stderr):  # A user's agent may print.
        chosen, (player, *opponents) = find_players([agent, *against], game, seed)
        total = count_rounds(chosen, games) * chosen.sides * len(opponents)
        with progress_bar(console(stderr=True), "Playing", total) as show:
            for opponent in opponents:
                show(detail=f"against {opponent.name}")
                players = [player, opponent]
                results.append(
                    play_match(
                        chosen, players, games, seed, opening_moves, lambda _: show(advance=1)
                    )
                )
    if json:
        print_json({"matches": [result.to_dict() for result in results]})
    else:
        print_matches(console(), results)
