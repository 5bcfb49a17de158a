"""Dense layers, their activations and the value head, compiled.

Dense layers are quantised to `int16`, of which a CPU multiplies twice as many as of `float32`. Each
row of inputs, and each output's weights, is scaled to an L2 norm of `QUANTISED_NORM` and rounded.
So every number fits 16 bits, every dot product fits 32, and an output is off by about 1e-5 of its
largest size.

A layer may instead stay in `float32`, and then differs from torch's only in the order of its sums.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import torch
from numba import types
from numba.extending import overload

from ....envs.contract import Rules
from ....envs.jit import INLINE_OPTIONS, inline, kernel
from .simd import LANES, TILE_ROWS, multiply_float_tile, multiply_tile
from .vectors import aligned_copy, aligned_zeros, sum_of_squares

QUANTISED_NORM = np.float32(32_000)
MIN_SCALE = np.float32(1e-20)  # So that a row of zeros can be divided by its scale.
NO_GATES = 0
CHUNK_ROWS = 4 * TILE_ROWS  # This many rows go through the layers together, in the fastest cache.


class Quantised(NamedTuple):
    """Scratch space for a layer's inputs in 16 bits."""

    numbers: np.ndarray  # int16 (rows, at least the inputs, and even)
    scales: np.ndarray  # (rows, 1): what 1 stands for in each row.

    @staticmethod
    def allocate(rows: int, inputs: int) -> "Quantised":
        """Return room for the inputs of any layer that has at most `inputs` of them."""
        return Quantised(aligned_zeros(rows, inputs, np.int16), np.zeros((rows, 1), np.float32))


def pack_weights(weight: np.ndarray, bias: np.ndarray, quantise: bool) -> np.ndarray:
    """Return a layer for `apply_layer`, from weights (outputs, inputs) and a bias (outputs,).

    It is an array of the panels that `simd` describes.
    """
    if quantise:
        rows = _quantised_rows(weight, bias)
    else:
        rows = np.vstack([bias, weight.T], dtype=np.float32)
    panels = aligned_copy(rows).reshape(len(rows), -1, LANES).transpose(1, 0, 2)
    return _aligned_panels(panels)


def pack_linear(*linears: Any, quantise: bool, input_scale: float = 1) -> np.ndarray:
    """Return one layer for `apply_layer`, with the outputs of the `nn.Linear`s side by side.

    The layer acts as if its inputs were first multiplied by `input_scale`.
    """
    weight = input_scale * torch.cat([linear.weight for linear in linears])
    bias = torch.cat([linear.bias for linear in linears])
    return pack_weights(weight.detach().numpy(), bias.detach().numpy(), quantise)


def pack_stack(linears: Iterable[Any], quantise: bool) -> np.ndarray:
    """Return an array of layers for `apply_layer`, from `nn.Linear`s of one shape."""
    layers = [pack_linear(linear, quantise=quantise) for linear in linears]
    return _aligned_panels(np.stack(layers))


@np.errstate(all="ignore")  # Weights that are not finite get a scale that is not.
def _quantised_rows(weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Return the rows of a quantised layer's panels, as `int32` with a column for each output."""
    outputs, inputs = weight.shape
    scales = np.linalg.norm(weight, axis=1) / QUANTISED_NORM + MIN_SCALE
    quantised = np.zeros((outputs, inputs + inputs % 2), np.int16)
    quantised[:, :inputs] = np.rint(weight / scales[:, None])
    return np.vstack([bias.view(np.int32), scales.view(np.int32), quantised.view(np.int32).T])


def _aligned_panels(panels: np.ndarray) -> np.ndarray:
    return aligned_copy(panels.reshape(-1, LANES)).reshape(panels.shape)


def apply_layer(
    layer: np.ndarray, inputs: np.ndarray, outputs: np.ndarray, rows: int, scratch: Quantised
) -> None:
    """Apply a packed layer to the first `rows` of a matrix of inputs. Only kernels can call this.

    This overwrites as many rows of `outputs`, rounded up to a multiple of `TILE_ROWS`.
    """
    raise NotImplementedError


@overload(apply_layer, jit_options=INLINE_OPTIONS, strict=False)
def _select_by_type(layer: Any, inputs: Any, outputs: Any, rows: Any, scratch: Any) -> Any:
    """Return the code to compile for this type of layer."""
    return _apply_float_layer if layer.dtype == types.float32 else _apply_quantised_layer


def _apply_float_layer(
    layer: np.ndarray, inputs: np.ndarray, outputs: np.ndarray, rows: int, scratch: Quantised
) -> None:
    for panel in range(len(layer)):
        column = LANES * panel
        for row in range(0, rows, TILE_ROWS):
            multiply_float_tile(layer[panel], inputs, outputs, row, column)


def _apply_quantised_layer(
    layer: np.ndarray, inputs: np.ndarray, outputs: np.ndarray, rows: int, scratch: Quantised
) -> None:
    _quantise(inputs, rows, scratch)
    for panel in range(len(layer)):
        column = LANES * panel
        for row in range(0, rows, TILE_ROWS):
            multiply_tile(layer[panel], scratch.numbers, scratch.scales, outputs, row, column)


@kernel
def _quantise(inputs: np.ndarray, rows: int, quantised: Quantised) -> None:
    """Write the first `rows` of a matrix of inputs in 16 bits, each with its own scale."""
    for row in range(rows):
        norm = np.sqrt(sum_of_squares(inputs[row]))
        quantised.scales[row, 0] = norm / QUANTISED_NORM + MIN_SCALE
    for row in range(rows):
        factor = np.float32(1) / quantised.scales[row, 0]
        for column in range(inputs.shape[1]):
            quantised.numbers[row, column] = np.int32(np.rint(factor * inputs[row, column]))


@inline
def relu(number: np.float32) -> np.float32:
    """Return 0 for a negative number, and otherwise the number, even if it is NaN."""
    return np.float32(0) if number < 0 else number


@inline
def apply_relu(matrix: np.ndarray, rows: int) -> None:
    """Apply ReLU in place to the first `rows` of a matrix."""
    for row in range(rows):
        for column in range(matrix.shape[1]):
            matrix[row, column] = relu(matrix[row, column])


@inline
def multiply_halves(sums: np.ndarray, count: int, products: np.ndarray) -> None:
    """Write the first `count` of `sums`, each times its partner among the next `count`."""
    gates = sums[count:]
    for index in range(count):
        products[index] = sums[index] * gates[index]


@inline
def activate(sums: np.ndarray, gates: int, hidden: np.ndarray, rows: int) -> None:
    """Write the first `rows` of `hidden`: so many `gates`' products, or ReLUs with `NO_GATES`."""
    for row in range(rows):
        if gates:
            multiply_halves(sums[row], gates, hidden[row])
        else:
            for column in range(hidden.shape[1]):
                hidden[row, column] = relu(sums[row, column])


@inline
def add_relu(residual: np.ndarray, hidden: np.ndarray, rows: int) -> None:
    """Add the ReLU of the first `rows` of `residual` to those of `hidden`."""
    for row in range(rows):
        source = residual[row]
        target = hidden[row]
        for column in range(len(target)):
            target[column] += relu(source[column])


@inline
def write_values(rules: Rules, side_logits: np.ndarray, values: np.ndarray) -> None:
    """Write `values` (seats,) from `side_logits` (sides,) as `ValueHead` does.

    This overwrites `side_logits`.
    """
    sides = rules.sides
    highest = np.float32(-np.inf)
    for side in range(sides):
        highest = max(highest, side_logits[side])

    weights = side_logits
    total = np.float32(0)
    for side in range(sides):
        weights[side] = math.exp(side_logits[side] - highest)
        total += weights[side]
    for seat in range(rules.seats):
        values[seat] = (sides * weights[seat % sides] / total - 1) / (sides - 1)
