"""The `fourfold` command. Each subcommand imports what it needs, so that `--help` is instant."""

import sys
from importlib import metadata
from pathlib import Path
from typing import Annotated

import typer

from .commands import evaluate, experiment, export, perfect_play, play, tournament, train

USER_MISTAKE = 2
FAILURE = 1

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command("train")(train.train)
app.command("experiment")(experiment.experiment)
app.command("report")(experiment.report)
app.command("eval")(evaluate.match)
app.command("tournament")(tournament.tournament)
app.command("accuracy")(perfect_play.accuracy)
app.command("solve")(perfect_play.solve)
app.command("play")(play.play)
app.command("replay")(play.replay)
app.command("export")(export.export)


@app.callback(invoke_without_command=True)
def fourfold(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Train, evaluate and play against agents for Connect Four and 4 par 4."""
    if version:
        print(metadata.version("fourfold"))
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def run(arguments: list[str]) -> int:
    """Run a command line and return its exit status."""
    try:
        return app(arguments, prog_name="fourfold", standalone_mode=False) or 0
    except typer.TyperException as error:
        return _fail(error.format_message(), USER_MISTAKE)
    except ValueError as error:
        return _fail(str(error), USER_MISTAKE)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        return _fail(cause, USER_MISTAKE)
    except MemoryError as error:
        return _fail(f"out of memory: {error}", USER_MISTAKE)
    except FloatingPointError as error:
        return _fail(str(error), FAILURE)


def main() -> None:
    # `python:` agents may live in the current folder, as they could under `python -m`. It goes
    # last, so that it cannot shadow an installed package.
    sys.path.append(str(Path.cwd()))
    sys.exit(run(sys.argv[1:]))


def _fail(message: str, status: int) -> int:
    print("fourfold:", *message.split(), file=sys.stderr)
    return status
