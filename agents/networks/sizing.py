"""Refusing a network that could not be trained in memory, before any is taken."""

import torch

from ...core.import_paths import is_import_path
from ...core.memory import require_memory
from ...envs import Game, Positions
from .base import Network
from .config import NetworkConfig
from .kinds.build import build_network

COPIES = 7  # Weights, gradients, Adam's two moments, self-play's copy, and two while saving.


def check_training_fits(game: Game, config: NetworkConfig, batch_size: int, device: str) -> None:
    """A user's network may not work without real tensors, so it is let through."""
    if is_import_path(config.kind):
        return
    with torch.device("meta"):
        network = build_network(game, config, 0)
    weights = sum(each.nbytes for each in network.parameters())
    outputs: list[int] = []
    for layer in network.modules():
        if isinstance(layer, torch.nn.Linear | torch.nn.Conv2d):
            layer.register_forward_hook(lambda _, __, output: outputs.append(output.nbytes))
    if device == "cpu" and type(network).inputs is Network.inputs:  # Else it needs real tensors.
        network.predict(Positions.start(game))
    sizes = f"network.width={config.width} network.blocks={config.blocks}"
    activations = 2 * batch_size * sum(outputs)
    require_memory(f"{sizes} learner.batch_size={batch_size}", COPIES * weights + activations)
