"""Options that several commands share."""

import json
from typing import Annotated, Any

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document instead of tables.")]
Seed = Annotated[int, typer.Option(help="Decides the openings and how ties are broken.")]
GameName = Annotated[
    str | None, typer.Option("--game", help="Such as four_by_four:teams. Default: the model's own.")
]
OpeningMoves = Annotated[int, typer.Option(help="Random moves that start each game.")]


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2))
