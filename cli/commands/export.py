"""The command `fourfold export`, which writes a network as ONNX."""

from pathlib import Path
from typing import Annotated

import typer

from ...core.import_paths import require_extra
from . import flags


def export(
    model: Annotated[str, typer.Argument(help="A run's folder, a model file, or pretrained.")],
    onnx: Annotated[Path, flags.file_option("The ONNX file to write.")],
    game: flags.GameName = None,
    allow_code: flags.AllowCode = None,
) -> None:
    """Export a network to ONNX, and check its outputs."""
    require_extra("onnx", "onnx", "onnxruntime", "onnxscript")
    from ...agents.onnx_export import export_onnx

    difference = export_onnx(model, onnx, game)
    print(f"Wrote {onnx}. Its outputs are within {difference:.1e} of torch's.")
