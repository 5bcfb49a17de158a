"""Networks as ONNX files. This needs the `onnx` extra."""

import logging
import os
import warnings
from importlib import metadata
from pathlib import Path
from typing import Any, cast

import numpy as np
import onnxruntime
import torch

from ..core.import_paths import is_import_path
from ..core.storage import require_new, write_new
from ..envs import Game, Positions
from ..envs.positions import varied_positions
from .networks.base import Network, not_training
from .registry import AgentName, make_agent, split_search
from .search.agent import NetworkAgent

ONNX_VERSION = 1
OUTPUTS = ("logits", "values")
TOLERANCE = 1e-3  # Relative to the largest output.


def network_inputs(model: NetworkAgent, observations: Any) -> dict[str, np.ndarray]:
    """What an exported network reads, by name, for stacked observations of the players to move."""
    return _named_inputs(model.network, Positions.from_observations(model.game, observations))


def export_onnx(
    model: AgentName | Network, path: str | os.PathLike[str], game: str | Game | None = None
) -> float:
    """Write a model's network to a new file, and return its largest difference from torch's."""
    path = Path(path)
    if path.suffix.lower() != ".onnx":
        raise ValueError(f"an ONNX file's name must end in .onnx, not {path}")
    require_new(path)
    if isinstance(model, str) and split_search(model)[1] is not None:
        raise ValueError(f"{model}: only the network can be exported, so leave out the @")
    agent = None if is_import_path(model) else make_agent(model, game)
    if not isinstance(agent, NetworkAgent):
        raise ValueError(f"{model} is not a network")
    network, positions = agent.network, varied_positions(agent.game)
    inputs = _named_inputs(network, positions)
    with not_training(network):
        content, expected = _convert(network, inputs), network.evaluate(positions)

    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    outputs = np.hstack(cast(Any, session.run(list(OUTPUTS), inputs)))
    difference = float(np.abs(outputs - np.hstack(expected)).max())
    if not difference <= TOLERANCE * max(1, np.abs(outputs).max()):
        raise ValueError(f"the export of {model} differs from torch by {difference:.2g}")
    write_new(path, content)
    return difference


def _named_inputs(network: Network, positions: Positions) -> dict[str, np.ndarray]:
    return dict(zip(network.input_names, network.inputs(positions), strict=True))


def _convert(network: Network, inputs: dict[str, np.ndarray]) -> bytes:
    examples = tuple(torch.from_numpy(array[:3].copy()) for array in inputs.values())
    exporter = logging.getLogger("torch.onnx")
    level = exporter.level
    exporter.setLevel(logging.ERROR)  # It lists the operators of packages that are not installed.
    try:
        with warnings.catch_warnings(action="ignore"):
            program: Any = torch.onnx.export(
                network,
                examples,
                input_names=list(inputs),
                output_names=[*OUTPUTS, *(f"head_{name}" for name in sorted(network.config.heads))],
                dynamic_shapes=tuple({0: "positions"} for _ in examples),
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).partition("\n")[0]
        raise ValueError(f"torch cannot export {network.config.kind}: {cause}") from error
    finally:
        exporter.setLevel(level)

    proto = program.model_proto
    for node in proto.graph.node:
        del node.metadata_props[:]  # Stack traces, with the paths of this machine.
    described = {
        "version": str(ONNX_VERSION),
        "game": network.game.name,
        "env": network.game.env_name,
        "network": network.config.kind,
        "reward": network.reward,
        "fourfold": metadata.version("fourfold"),
    }
    for key, value in described.items():
        proto.metadata_props.add(key=key, value=value)
    return proto.SerializeToString()
