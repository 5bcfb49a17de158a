"""Telling a network's hidden layers from its output layers, whatever its code looks like.

Autograd's graph shows what the network computed. A layer is a matrix product or a convolution with
a weight. It is an output layer if its result reaches an output without passing through another.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import BackwardCFunction

from ...agents.networks.base import Network, not_training
from ...agents.networks.devices import seeded_torch
from ...envs.positions import varied_positions

Node = Any  # A node of autograd's graph.

_PRODUCTS = tuple(
    f"{operation}Backward"
    for operation in ("Mm", "Addmm", "Bmm", "Baddbmm", "Linear", "Convolution")
)


def hidden_weights(module: nn.Module, outputs: Iterable[Tensor]) -> set[str]:
    """Return the names of the weights in the hidden layers that computed `outputs`."""
    roots = [output.grad_fn for output in outputs if output.grad_fn]
    in_any_layer = _weights_in(_walk(roots, stops_at=lambda _: False))
    in_output_layers = _weights_in(_walk(roots, stops_at=_layer_weights))
    in_embeddings = {
        layer.weight
        for layer in module.modules()
        if isinstance(layer, nn.Embedding | nn.EmbeddingBag)
    }
    hidden = in_any_layer - in_output_layers - in_embeddings
    return {name for name, weights in module.named_parameters() if weights in hidden}


def probe_hidden_weights(network: Network) -> set[str]:
    """Run a network on a few positions, and return the names of its hidden layers' weights."""
    # The graph would leave out a frozen layer, which may be an output layer or be thawed later.
    frozen = [
        weights
        for weights in network.parameters()
        if weights.is_floating_point() and not weights.requires_grad
    ]
    try:
        for weights in frozen:
            weights.requires_grad_(True)
        with torch.enable_grad(), not_training(network), seeded_torch(0, network.device):
            logits, values, heads = network.predict_all(varied_positions(network.game, games=1))
        return hidden_weights(network, [logits, values, *heads.values()])
    finally:
        for weights in frozen:
            weights.requires_grad_(False)


def _walk(roots: Iterable[Node], stops_at: Callable[[Node], object]) -> Iterator[Node]:
    """Yield the roots and the nodes that they depend on, but none behind a node that stops it."""
    waiting = list(roots)
    seen = set()
    while waiting:
        node = waiting.pop()
        if node not in seen:
            seen.add(node)
            yield node
            if not stops_at(node):
                waiting += _operands(node)


def _operands(node: Node) -> list[Node]:
    return [operand for operand, _ in node.next_functions if operand is not None]


def _is_product(node: Node) -> bool:
    """Return whether a node may apply a layer. A custom autograd function counts as one."""
    return isinstance(node, BackwardCFunction) or node.name().startswith(_PRODUCTS)


def _layer_weights(node: Node) -> set[Tensor]:
    """Return the weights that a node multiplies by, or none if it is not a layer."""
    if not _is_product(node):
        return set()
    weights = set()
    for operand in _operands(node):
        sources = list(_walk([operand], stops_at=_is_product))
        # A weight may have been transposed or normalised, but it does not come out of a layer.
        if not any(map(_is_product, sources)):
            parameters = [source.variable for source in sources if hasattr(source, "variable")]
            weights |= {parameter for parameter in parameters if parameter.dim() >= 2}
    return weights


def _weights_in(nodes: Iterable[Node]) -> set[Tensor]:
    return {weights for node in nodes for weights in _layer_weights(node)}
