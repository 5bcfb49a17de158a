"""Find Pascal Pons' test positions. docs/benchmarks.md says how to get them."""

import os
from pathlib import Path

PONS = Path(os.environ.get("FOURFOLD_PONS", "data/pons"))


def pons_files(folder: Path) -> list[Path]:
    """Return the files of the test sets, preferring those that have each column's score."""
    return sorted(folder.glob("Test_*.moves")) or sorted(folder.glob("Test_L?_R?"))
