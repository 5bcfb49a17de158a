"""The command `fourfold check`, for users who add a game."""

from typing import Annotated

import typer


def check(
    game: Annotated[str, typer.Argument(help="The game's name, such as python:my_game:MyGame.")],
) -> None:
    """Check that a game of your own is implemented correctly."""
    from ...envs import check_game, get_game

    check_game(game)
    print(f"{get_game(game).name} passes every check.")
