"""The commands `fourfold experiment` and `fourfold report`."""

from pathlib import Path
from typing import Annotated

import typer

from ...core.paths import typed_path
from .flags import AcceptEdits, AllowCode, Json
from .output import print_answer, stdout_to_stderr


def experiment(
    file: Annotated[
        str, typer.Argument(help="A TOML file, or a built-in experiment such as alphazero_or_ppo.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The experiment's folder. Default: runs/NAME."),
    ] = None,
    backend: Annotated[
        str | None, typer.Option(help="Where the runs train: local, or ray for a cluster.")
    ] = None,
    ray_address: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="The Ray cluster to join. Default: start one here."),
    ] = None,
    accept_edits: AcceptEdits = False,
    allow_code: AllowCode = None,
    json: Json = False,
) -> None:
    """Train variants with several seeds, and compare them.

    If you run the command again, it does only what is missing.
    """
    from ...core.console import console, say
    from ...training.experiments.plan import default_folder
    from ...training.experiments.runner import run_experiment

    with stdout_to_stderr():
        result = run_experiment(
            file, out, backend=backend, ray_address=ray_address, accept_edits=accept_edits
        )
    report = typed_path(out or default_folder(result.name)) / "report.html"
    where = (
        "The intervals cover the luck of both seeds and games. "
        f"The report is {report}, beside results.csv"
    )
    print_answer(json, result.model_dump(mode="json") | {"report": str(report)}, result, where)
    if result.failures:
        for run, cause in result.failures.items():
            say(console(stderr=True), f"{run} failed: {cause}")
        raise typer.Exit(1)


def report(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The folder of a run or an experiment.")
    ],
    json: Json = False,
) -> None:
    """Write the HTML report of a run or an experiment.

    This also works while it is still training.
    """
    from ...training.experiments.report import write_experiment_report
    from ...training.experiments.results import RESULTS_FILE
    from ...training.runs.folder import RunFolder
    from ...training.runs.report import write_run_report

    folder = typed_path(folder)
    is_experiment = (folder / RESULTS_FILE).is_file()
    path = write_experiment_report(folder) if is_experiment else write_run_report(RunFolder(folder))
    if json:
        print_answer(json, {"report": str(path)})
    else:
        print(path)
