"""`fourfold train` and `fourfold exploit`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from .flags import AcceptEdits, AllowNetwork, GameName, Json, Out, print_json


def train(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="CONFIG [KEY=VALUE]...",
            help="A game's name, a shipped config's name or a TOML file, then settings to change.",
        ),
    ] = None,
    out: Out = None,
    resume: Annotated[
        Path | None, typer.Option(help="Go on with the run in this folder, and give no CONFIG.")
    ] = None,
    accept_edits: AcceptEdits = False,
    allow_network: AllowNetwork = None,
    json: Json = False,
) -> None:
    """Train a network by self-play, as in: fourfold train connect_four minutes=2"""
    from ... import training
    from ...core.console import console, say
    from ...core.settings import parse_overrides
    from ...core.tables import print_result
    from ...training.reports.tables import print_matches

    words = words or []
    with redirect_stdout(sys.stderr):
        if resume is not None:
            if out is not None:
                raise ValueError("--resume goes on in the run's own folder: leave out --out")
            changes = parse_overrides(words, training.TrainConfig)
            run = training.resume(resume, changes, accept_edits=accept_edits)
        elif not words or ("=" in words[0] and not Path(words[0]).is_file()):
            raise ValueError("name a game or a config first, as in: fourfold train connect_four")
        else:
            config = training.load_config(
                words[0], parse_overrides(words[1:], training.TrainConfig)
            )
            run = training.train(config, out)

    if json:
        summary = {"folder": str(run.folder), "iterations": run.iterations, "seconds": run.seconds}
        summary["matches"] = [result.to_dict() for result in run.results]
        print_json(summary | {"scorecard": run.scorecard and run.scorecard.to_dict()})
    else:
        print_matches(console(), run.results)
        if run.scorecard:
            print_result(console(), run.scorecard)
        say(console(), f"\nThe finished model and report.html are in {run.folder}")


def exploit(
    agent: Annotated[
        str, typer.Argument(help="The frozen agent, such as runs/first or heuristic.")
    ],
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[KEY=VALUE]...",
            help="Training settings, such as minutes=2, algorithm=alphazero or start_from=AGENT.",
        ),
    ] = None,
    game: GameName = None,
    out: Out = None,
    allow_network: AllowNetwork = None,
    json: Json = False,
) -> None:
    """Train a best response to an agent, and score it on fresh games."""
    from ... import training
    from ...core.console import console, say
    from ...core.settings import parse_overrides
    from ...training.reports.tables import print_matches
    from ...training.runs.exploit import CAVEAT

    with redirect_stdout(sys.stderr):
        run = training.exploit(agent, game, parse_overrides(words or [], training.TrainConfig), out)
    if json:
        keys = ("seconds", "games", "score", "score_low", "score_high")
        lines = [line for line in training.read_metrics(run) if "score" in line]
        curve = [{key: line[key] for key in keys} for line in lines]
        matches = [result.to_dict() for result in run.results]
        print_json({"folder": str(run.folder), "matches": matches, "curve": curve, "note": CAVEAT})
    else:
        print_matches(console(), run.results)
        say(
            console(),
            f"\n{CAVEAT}\nThe responder, and its curve in report.html, are in {run.folder}",
        )
