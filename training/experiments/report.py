"""The report of an experiment."""

import html
from collections.abc import Iterable
from pathlib import Path

from ...envs import get_game
from ..reports.charts import chart, series
from ..reports.page import html_table, paragraph, write_page
from ..runs.folder import RunFolder
from ..runs.report import CHART_TITLES, config_listing, strength_title
from .results import ExperimentResult


def write_experiment_report(path: Path) -> Path:
    result = ExperimentResult.read(path)
    folders = {
        name: started
        for name, runs in result.runs.items()
        if (started := [each for run in runs if (each := RunFolder(path / run)).config.exists()])
    }
    runs = {name: [each.read_metrics() for each in own] for name, own in folders.items()}

    def lines(key: str, names: Iterable[str] = runs) -> dict[str, list]:
        return {name: [series(run, key) for run in runs[name]] for name in names}

    # Scores share a chart only if they mean the same.
    groups: dict[tuple[str, str], list[str]] = {}
    for name, own in folders.items():
        groups.setdefault((own[0].read_config().game, strength_title(runs[name])), []).append(name)
    charts = [
        *(
            chart(f"{game}\n{title}", lines("score", names), 1 / get_game(game).sides)
            for (game, title), names in groups.items()
        ),
        *(chart(title, lines(key)) for key, title in CHART_TITLES.items()),
    ]
    parts = [
        paragraph(
            "A score is the mean share of the win over seeds, with a 95% interval over seeds. "
            "One variant beats another if their match's interval lies above par."
        ),
        *(paragraph(f"{run} failed: {cause}") for run, cause in result.failures.items()),
        *(f"<h2>{title}</h2>{html_table(rows)}" for title, rows in result.tables().items()),
        "<h2>Training</h2>",
        paragraph("A line is the mean over seeds, and its band their range."),
        f'<div class="charts">{"".join(charts)}</div><h2>Configs and versions</h2>',
        *(
            f"<details><summary>{html.escape(name)}</summary>{config_listing(own[0])}</details>"
            for name, own in folders.items()
        ),
    ]
    return write_page(path, parts)
