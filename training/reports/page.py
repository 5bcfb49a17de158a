"""A report: one HTML file that needs nothing else."""

import html
from collections.abc import Sequence
from pathlib import Path

from ...core.console import Rows
from ...core.storage import write_atomically

REPORT_FILE = "report.html"


_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1f2430; background: #fff;
       max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
h1 { margin-bottom: 0; }
h1, p, summary { overflow-wrap: anywhere; }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(24rem, 100%), 1fr)); }
.charts img { width: 100%; }
.wide, pre { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap; }
th, td { padding: .3rem .8rem; border-bottom: 1px solid #dde; text-align: right; }
th:nth-child(-n+2), td:nth-child(-n+2) { text-align: left; }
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


def paragraph(text: str) -> str:
    return f"<p>{html.escape(text)}</p>"


def html_table(rows: Rows) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = line("th", rows[0]) + "".join(line("td", row) for row in rows[1:])
    return f'<div class="wide"><table>{body}</table></div>'
