"""The report of an experiment."""

import html
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, product
from pathlib import Path

from ..reports.charts import COLOURS, chart, series, setting_chart
from ..reports.page import paragraph, sections, terms, write_page
from ..runs.folder import RunFolder
from ..runs.report import SCORE_TERMS, chart_titles, config_listing, par_of, strength_title
from .results import ExperimentResult


def write_experiment_report(path: Path) -> Path:
    result = ExperimentResult.read(path)
    folders = {
        name: started
        for name, runs in result.runs.items()
        if (started := [each for run in runs if (each := RunFolder(path / run)).config.exists()])
    }
    shown = _best(result, [*folders])
    runs = {name: [each.read_metrics() for each in folders[name]] for name in shown}

    def curves(title: str, key: str, names: Iterable[str], par: float | None = None) -> str:
        lines = {name: [series(run, key) for run in runs[name]] for name in names}
        return chart(title, lines, par, labels=shown)

    # Scores share a chart only if they mean the same.
    groups: dict[str, list[str]] = {}
    for name in shown:
        game = folders[name][0].read_settings()["game"]
        groups.setdefault(f"{game}: {strength_title(runs[name])}", []).append(name)
    charts = [
        *(
            curves(title, "score", names, par_of(folders[names[0]][0], runs[names[0]][0]))
            for title, names in groups.items()
        ),
        *(
            curves(title, key, shown)
            for key, title in chart_titles([*chain(*runs.values())]).items()
        ),
    ]
    parts = [
        terms(
            SCORE_TERMS,
            "Scores are means over seeds, with 95% intervals for the luck of seeds and games.",
            "One variant beats another if their match's interval lies above par.",
        ),
        *(paragraph(f"{run} failed: {cause}") for run, cause in result.failures.items()),
        *_by_setting(result),
        *sections(result),
        "<h2>Training</h2>",
        terms(
            "A faint line is one seed, its dots are measurements, and a bold line is their mean.",
            "The grey dashed line is par." * any(charts[: len(groups)]),
            f"These are the {len(shown)} best of {len(folders)} variants."
            * (len(shown) < len(folders)),
        ),
        f'<div class="charts">{"".join(charts)}</div><h2>Configs and versions</h2>',
        *(
            f"<details><summary>{html.escape(name)}</summary>{config_listing(own[0])}</details>"
            for name, own in folders.items()
        ),
    ]
    return write_page(path, parts)


def _best(result: ExperimentResult, names: list[str]) -> list[str]:
    """As many as can be told apart by colour, in their own order."""
    leads = defaultdict[str, float](float)
    for each in result.against_baselines:
        leads[each.variant] += each.score - each.par
    for each in [] if leads else result.scorecards:
        leads[each.variant] = each.score
    kept = sorted(names, key=lambda name: -leads[name])[:COLOURS]
    return [name for name in names if name in kept]


def _by_setting(result: ExperimentResult) -> list[str]:
    """For each setting of the grid, the scores against its values, and any other measures."""
    measures: dict[str, list[tuple[str, str, dict[int, float]]]] = {
        "Score": [
            (f"against {it.opponent}", it.variant, it.by_seed) for it in result.against_baselines
        ],
        "Scorecard": [("", each.variant, each.by_seed) for each in result.scorecards],
        "Mistake rate": [("", each.variant, each.by_seed) for each in result.mistakes],
    }
    charts = []
    for (key, values), (measure, rows) in product(result.grid.items(), measures.items()):
        lines = defaultdict[str, list[list[float]]](lambda values=values: [[] for _ in values])
        for label, variant, by_seed in rows:
            if (value := result.points.get(variant, {}).get(key)) in values:
                lines[label][values.index(value)] += by_seed.values()
        if lines and len(values) > 1:
            charts.append(setting_chart(f"{measure} by {key}", key, [*map(str, values)], lines))
    explained = terms("A dot is one run. A line joins the means over seeds and the other settings.")
    return [
        "<h2>By setting</h2>",
        explained,
        f'<div class="charts">{"".join(charts)}</div>',
    ] * bool(charts)
