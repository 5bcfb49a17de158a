"""Flags that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from ...core.import_paths import allow_code
from ...training.evaluation.paths import typed_path

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document instead of tables.")]
Seed = Annotated[int, typer.Option(help="Decides the openings and how ties are broken.")]
GameName = Annotated[
    str | None,
    typer.Option("--game", help="A name, or python:MODULE:FACTORY. Default: the model's own."),
]
Device = Annotated[str | None, typer.Option(help="For networks: auto, cpu (default), cuda or mps.")]
Out = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        parser=typed_path,
        help="A new or empty folder. Default: a new one under runs/.",
    ),
]
OpeningMoves = Annotated[int, typer.Option(help="Random moves that start each game.")]


def _allow(names: list[str] | None) -> None:
    for name in names or []:
        allow_code(name)


AllowNetwork = Annotated[
    list[str] | None,
    typer.Option(
        "--allow-code",
        "--allow-network",
        metavar="python:MODULE:NAME",
        callback=_allow,
        help="Let a model or a run import this code.",
    ),
]
AcceptEdits = Annotated[
    bool, typer.Option("--accept-edits", help="Go on although your own code has been edited.")
]
SaveGames = Annotated[
    Path | None,
    typer.Option(metavar="FILE", parser=typed_path, help="A new JSON Lines file for the games."),
]
