"""`fourfold train`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from .flags import AllowNetwork, Json, print_json


def train(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="CONFIG [KEY=VALUE]...",
            help="A game's name, a shipped config's name or a TOML file, then settings to change.",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="A new or empty folder. Default: a new one under runs/.")
    ] = None,
    resume: Annotated[
        Path | None, typer.Option(help="Go on with the run in this folder, and give no CONFIG.")
    ] = None,
    allow_network: AllowNetwork = None,
    json: Json = False,
) -> None:
    """Train a network by self-play, as in: fourfold train connect_four minutes=2"""
    from ... import training
    from ...core.console import console, say
    from ...core.settings import parse_overrides
    from ...training.reports.tables import print_matches

    words = words or []
    with redirect_stdout(sys.stderr):
        if resume is not None:
            if out is not None:
                raise ValueError("--resume goes on in the run's own folder: leave out --out")
            run = training.resume(resume, parse_overrides(words))
        elif not words or ("=" in words[0] and not Path(words[0]).is_file()):
            raise ValueError("name a game or a config first, as in: fourfold train connect_four")
        else:
            config = training.load_config(words[0], parse_overrides(words[1:]))
            run = training.train(config, out)

    if json:
        summary = {"folder": str(run.folder), "iterations": run.iterations, "seconds": run.seconds}
        print_json(summary | {"matches": [result.to_dict() for result in run.results]})
    else:
        print_matches(console(), run.results)
        say(console(), f"\nThe finished model and report.html are in {run.folder}")
