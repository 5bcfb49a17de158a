"""The parts of a report, which is one HTML file that needs nothing else."""

import html
from collections.abc import Iterable, Sequence
from pathlib import Path

from ...core.storage import write_atomically
from ...core.tables import Tabular, html_table

REPORT_FILE = "report.html"

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1f2430; background: #fff;
       max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
h1 { margin-bottom: 0; }
h1, p, summary { overflow-wrap: anywhere; }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(24rem, 100%), 1fr)); }
figure { margin: 0 1rem 1.5rem 0; min-width: 0; overflow-wrap: anywhere; }
figcaption { font-weight: 600; }
figure img { width: 100%; }
figure ul { list-style: none; margin: 0; padding: 0; font-size: .85rem; }
.small-print { color: #555c6b; font-size: .9rem; }
.wide, pre { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .5rem; border-bottom: 1px solid #dde; text-align: left; }
td { overflow-wrap: break-word; min-width: 5.5em; max-width: 24em; }
.figure { text-align: right; white-space: nowrap; min-width: 0; }
@media (max-width: 40rem) { table { font-size: .8rem; } th, td { padding: .2rem .25rem; } }
pre { background: #f4f5f8; padding: 1rem; }
"""


def write_page(folder: Path, parts: Sequence[str]) -> Path:
    """Write a folder's report from pieces of HTML, and return its path."""
    title = html.escape(folder.resolve().name)
    head = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title><style>{_STYLE}</style><h1>{title}</h1>",
    ]
    write_atomically(folder / REPORT_FILE, "\n".join([*head, *parts, "</html>"]))
    return folder / REPORT_FILE


def heading(text: str) -> str:
    """Return the heading of a section."""
    return f"<h2>{html.escape(text)}</h2>"


def paragraph(text: str) -> str:
    """Return a paragraph of plain text."""
    return f"<p>{html.escape(text)}</p>"


def small_print(*sentences: str) -> str:
    """Return a paragraph that explains the table or the charts beside it."""
    return f'<p class="small-print">{html.escape(" ".join(sentences))}</p>'


def chart_grid(charts: Iterable[str]) -> str:
    """Return charts laid out in as many columns as fit."""
    return f'<div class="charts">{"".join(charts)}</div>'


def sections(result: Tabular) -> list[str]:
    """Return a result's notes, and then each of its tables under a heading."""
    notes = [paragraph(note) for note in result.notes()]
    tables = [heading(title) + html_table(rows) for title, rows in result.tables().items()]
    return notes + tables
