"""`fourfold export`."""

from pathlib import Path
from typing import Annotated

import typer

from ...core.import_paths import require_extra
from ...training.evaluation.paths import typed_path
from .flags import AllowNetwork, GameName


def export(
    model: Annotated[str, typer.Argument(help="A run folder, a model file, or pretrained.")],
    onnx: Annotated[
        Path, typer.Option(metavar="FILE", parser=typed_path, help="The ONNX file to write.")
    ],
    game: GameName = None,
    allow_network: AllowNetwork = None,
) -> None:
    """Write a network for other runtimes, and check it against torch."""
    require_extra("onnx", "onnx", "onnxruntime", "onnxscript")
    from ...agents.onnx_export import export_onnx

    difference = export_onnx(model, onnx, game)
    print(f"Wrote {onnx}. Its outputs are within {difference:.1e} of torch's.")
