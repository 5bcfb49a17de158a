"""`fourfold solve` and `fourfold accuracy`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from .flags import AllowNetwork, Device, Json
from .output import answer, users_output_aside

SOLVED_AT_ONCE = 16

Column = Annotated[str | None, typer.Option(help="Its heading in the file, or its number from 1.")]


def solve(
    moves: Annotated[
        str | None, typer.Argument(help='The columns played so far, such as 4453, or "" for none.')
    ] = None,
    file: Annotated[Path | None, typer.Option(help="Solve each line of this file instead.")] = None,
    moves_column: Column = None,
    json: Json = False,
) -> None:
    """Give exact Connect Four scores.

    A score is for the player to move: 0 for a draw, or 22 minus the number of tokens that the
    winner needs, negative for a loss.
    """
    if (moves is None) == (file is None):
        raise ValueError("give either moves, as in fourfold solve 4453, or --file")
    if file is not None:
        _solve_file(file, moves_column, json)
    else:
        _solve_position(moves or "", json)


def _solve_position(moves: str, json: bool) -> None:
    import numpy as np

    from ...agents.solvers import DEFAULT_GAME, make_solver, score_every_move
    from ...core.console import console
    from ...core.tables import print_table
    from ...envs import Positions, get_game
    from ...envs.positions import describe_turn

    game = get_game(DEFAULT_GAME)
    position = Positions.after(game, moves)
    if position.over[0]:
        raise ValueError(
            f"the game is over, so there is nothing to solve: {describe_turn(position)}"
        )
    found = score_every_move(make_solver(game), position)[0]
    scores, best = [None if np.isnan(each) else int(each) for each in found], int(np.nanmax(found))
    best_moves = [game.format_move(action) for action, each in enumerate(scores) if each == best]
    if json:
        written = game.format_moves(game.parse_moves(moves))
        answer(json, {"moves": written, "score": best, "columns": scores, "best": best_moves})
        return
    verdict = "a win" if best > 0 else "a loss" if best < 0 else "a draw"
    print(game.draw_text(position.states[0]), end="\n\n")
    print_table(
        console(),
        f"{describe_turn(position)}. Score {best}: {verdict}. Best: {', '.join(best_moves)}",
        [
            ["column", *map(game.format_move, range(game.actions))],
            ["score", *("x" if each is None else str(each) for each in scores)],
        ],
    )


def _solve_file(file: Path, moves_column: str | None, json: bool) -> None:
    from ...agents.solvers import DEFAULT_GAME, make_solver
    from ...core.console import console, progress_bar
    from ...envs import get_game
    from ...training.evaluation.position_files.reader import read_positions
    from ...training.evaluation.position_files.rows import Columns

    game, solver, solved = get_game(DEFAULT_GAME), make_solver(), []
    source = read_positions(file, game, Columns(moves_column))
    # On a terminal, the lines themselves show the progress.
    output = console(stderr=True, quiet=sys.stdout.isatty() and not json)
    with progress_bar(output, "Solving", len(source.moves)) as show:
        for first in range(0, len(source.moves), SOLVED_AT_ONCE):
            rows = slice(first, first + SOLVED_AT_ONCE)
            scores = solver.score(source.positions[rows]).tolist()
            for moves, score in zip(
                map(game.format_moves, source.moves[rows]), scores, strict=True
            ):
                solved.append({"moves": moves, "score": score})
                if not json:
                    print(moves, score, flush=True)
            show(advance=len(scores))
    answer(json, {"positions": solved})


def accuracy(
    agent: Annotated[str, typer.Argument(help="Such as runs/first, runs/first@600 or minimax:5.")],
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="Files of positions. Default: Fourfold's own."),
    ] = None,
    worst: Annotated[int, typer.Option(help="How many mistakes to show as boards.")] = 3,
    seed: Annotated[int, typer.Option(help="Decides how ties are broken.")] = 0,
    moves_column: Column = None,
    score_column: Column = None,
    device: Device = None,
    allow_network: AllowNetwork = None,
    json: Json = False,
) -> None:
    """Measure how often an agent gives away a win or a draw at Connect Four."""
    from ...core.console import console, progress_bar
    from ...training.evaluation import mistakes
    from ...training.reports.tables import describe_mistakes

    with users_output_aside(), progress_bar(console(stderr=True), "Judging", None) as show:
        result = mistakes.accuracy(
            agent,
            files or [],
            seed=seed,
            worst=worst,
            device=device,
            moves_column=moves_column,
            score_column=score_column,
            on_progress=lambda done, total: show(completed=done, total=total),
        )
    answer(json, result.to_dict(), result, *describe_mistakes(result))
