"""`fourfold scorecard`."""

import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

from .flags import AllowNetwork, GameName, Json, print_json


def scorecard(
    agent: Annotated[str, typer.Argument(help="Such as runs/first, runs/first@64 or minimax:2.")],
    game: GameName = None,
    allow_network: AllowNetwork = None,
    json: Json = False,
) -> None:
    """Give an agent the standard score, against fixed opponents."""
    from ... import training
    from ...core.console import console
    from ...core.tables import print_result

    with redirect_stdout(sys.stderr):  # A user's agent may print.
        result = training.scorecard(agent, game)
    if json:
        print_json(result.to_dict())
    else:
        print_result(console(), result)
