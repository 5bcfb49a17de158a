"""`fourfold check`."""

from typing import Annotated

import typer


def check(game: Annotated[str, typer.Argument(help="Such as python:my_game:MyGame.")]) -> None:
    """Check a game of your own against the contract."""
    from ...envs import check_game, get_game

    check_game(game)
    print(f"{get_game(game).name} passes every check.")
