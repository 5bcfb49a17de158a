"""Where Pascal Pons' test positions are. docs/benchmarks.md says how to get them."""

import os
from pathlib import Path

PONS = Path(os.environ.get("FOURFOLD_PONS", "data/pons"))


def pons_files(folder: Path) -> list[Path]:
    """With each column's score, if the folder has those."""
    return sorted(folder.glob("Test_*.moves")) or sorted(folder.glob("Test_L?_R?"))
