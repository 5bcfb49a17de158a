"""The HTML report of an experiment."""

import html
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..reports.charts import COLOURS, chart, series, setting_chart
from ..reports.page import chart_grid, heading, paragraph, sections, small_print, write_page
from ..runs.folder import RunFolder
from ..runs.report import ABOUT_SCORES, chart_titles, config_listing, score_title, tie_score
from .results import ExperimentResult, MeanOverSeeds

ABOUT_SEEDS = (
    "Each figure is a mean over seeds, and its interval allows for the luck of both the seeds and "
    "the games. One variant beats another if the whole interval of their match lies above a tie."
)


def write_experiment_report(path: Path) -> Path:
    """Write an experiment's report from what it has recorded so far, and return its path."""
    result = ExperimentResult.read(path)
    runs = _started_runs(result, path)

    parts = [small_print(ABOUT_SCORES, ABOUT_SEEDS)]
    parts += [paragraph(f"{run} failed: {cause}") for run, cause in result.failures.items()]
    parts += _settings_section(result)
    parts += sections(result)
    parts += _training_section(runs, shown=_best_variants(result, list(runs)))
    parts.append(heading("Configs and versions"))
    for variant, folders in runs.items():
        listing = config_listing(folders[0])
        parts.append(f"<details><summary>{html.escape(variant)}</summary>{listing}</details>")
    return write_page(path, parts)


def _started_runs(result: ExperimentResult, path: Path) -> dict[str, list[RunFolder]]:
    """Return the runs that have started, by variant. A variant that has none is left out."""
    started = defaultdict(list)
    for variant, run_paths in result.runs.items():
        for run_path in run_paths:
            folder = RunFolder(path / run_path)
            if folder.config.exists():
                started[variant].append(folder)
    return dict(started)


def _best_variants(result: ExperimentResult, variants: list[str]) -> list[str]:
    """Return as many of the best variants as colours can tell apart, in their given order."""
    merit = defaultdict[str, float](float)
    if result.against_baselines:
        for score in result.against_baselines:
            merit[score.variant] += score.mean - score.par
    else:
        merit.update((card.variant, card.mean) for card in result.scorecards)
    best = sorted(variants, key=lambda variant: -merit[variant])[:COLOURS]
    return [variant for variant in variants if variant in best]


def _training_section(runs: dict[str, list[RunFolder]], shown: list[str]) -> list[str]:
    """Return the learning curves of the variants in `shown`."""
    metrics = {variant: [folder.read_metrics() for folder in runs[variant]] for variant in shown}

    def curves(title: str, key: str, variants: Iterable[str], par: float | None = None) -> str:
        lines = {variant: [series(run, key) for run in metrics[variant]] for variant in variants}
        return chart(title, lines, par, labels=shown)

    # Scores share a chart only if they are from the same game and against the same opponent.
    variants_by_title = defaultdict(list)
    for variant in shown:
        game = runs[variant][0].read_settings()["game"]
        variants_by_title[f"{game}: {score_title(metrics[variant])}"].append(variant)

    charts = []
    for title, variants in variants_by_title.items():
        first = variants[0]
        par = tie_score(runs[first][0], metrics[first][0])
        charts.append(curves(title, "score", variants, par))
    all_runs = [run for variant in shown for run in metrics[variant]]
    charts += [curves(title, key, shown) for key, title in chart_titles(all_runs).items()]

    explanations = [
        "A faint line is one seed, with a dot for each measurement.",
        "A bold line is the mean of a variant's seeds.",
    ]
    if len(shown) < len(runs):
        explanations.append(f"These are the {len(shown)} best of {len(runs)} variants.")
    return [heading("Training"), small_print(*explanations), chart_grid(charts)]


def _settings_section(result: ExperimentResult) -> list[str]:
    """Return a chart of each measure against each setting of the grid, if there is a grid."""
    scores_by_label = defaultdict(list)
    for score in result.against_baselines:
        scores_by_label[f"against {score.opponent}"].append(score)
    measures = {
        "Score": scores_by_label,
        "Scorecard": {"": result.scorecards},
        "Mistake rate": {"": result.mistakes},
    }

    charts = []
    for setting, values in result.grid.items():
        for measure, means_by_label in measures.items():
            lines = {
                label: _figures_by_value(result, setting, means)
                for label, means in means_by_label.items()
            }
            if len(values) > 1 and any(any(by_value) for by_value in lines.values()):
                ticks = [str(value) for value in values]
                charts.append(setting_chart(f"{measure} by {setting}", setting, ticks, lines))

    if not charts:
        return []
    explanation = "A dot is one run. A line joins the means over seeds and the other settings."
    return [heading("By setting"), small_print(explanation), chart_grid(charts)]


def _figures_by_value(
    result: ExperimentResult, setting: str, means: Sequence[MeanOverSeeds]
) -> list[list[float]]:
    """Return the figures of all the runs that had each of a setting's values in the grid."""
    values = result.grid[setting]
    figures: list[list[float]] = [[] for _ in values]
    for mean in means:
        value = result.points.get(mean.variant, {}).get(setting)
        if value in values:
            figures[values.index(value)] += mean.by_seed.values()
    return figures
