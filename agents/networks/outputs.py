"""Checks of what a network returns, whether it is a torch module or a function.

A network gives logits (positions, actions), and values from -1 to 1 (positions, seats) with the
mover's first. In a game with two sides, it may give the mover's value alone.
"""

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from ...envs import Game, Positions
from ...envs.positions import varied_positions
from .config import NetworkConfig
from .devices import as_array

Array = TypeVar("Array", np.ndarray, Tensor)

PROBE_POSITIONS = 16
SUM_TOLERANCE = 0.005  # A softmax in bfloat16 is this far from summing to 1.
MASKED_BELOW = -1000  # An illegal move's output below this counts as masked out.
MAX_TYPICAL_VALUE = 1.5  # A head without tanh overshoots 1 a little, which does no harm.


def checked_tensors(
    outputs: Any, count: int, game: Game, reward: str, config: NetworkConfig
) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
    """Return a module's outputs for `count` positions as logits, each seat's value, and heads."""
    match outputs:
        case (Tensor() as logits, Tensor() as values):
            heads = {}
        case (Tensor() as logits, Tensor() as values, Mapping() as further):
            heads = dict(further)
        case _:
            parts = outputs if isinstance(outputs, tuple | list) else [outputs]
            types = ", ".join(type(part).__name__ for part in parts)
            raise ValueError(
                f"{config.kind} must give logits and values, and then at most a dict of further "
                f"heads, not {types}"
            )

    values = _checked_values(logits, values, count, game, reward, config.kind)
    for name, size in config.heads.items():
        if getattr(heads.get(name), "shape", None) != (count, size):
            raise ValueError(f"{config.kind} must give the head {name!r}, of shape {count, size}")
    return logits, values, heads


def checked_arrays(
    answer: Any, count: int, game: Game, reward: str
) -> tuple[np.ndarray, np.ndarray]:
    """Return a function's answer as contiguous `float32` logits, and values for each seat."""
    if not isinstance(answer, tuple | list) or len(answer) != 2:
        raise ValueError(f"the network must give logits and values, not {type(answer).__name__}")
    logits = np.ascontiguousarray(as_array(answer[0]), np.float32)
    values = np.ascontiguousarray(as_array(answer[1]), np.float32)
    return logits, _checked_values(logits, values, count, game, reward, "the network")


def _checked_values(
    logits: Array, values: Array, count: int, game: Game, reward: str, source: str
) -> Array:
    """Check the shapes of the outputs for `count` positions, and return a value for each seat.

    Args:
        source: What an error calls the network.
    """
    wanted = (count, game.actions)
    if logits.shape != wanted:
        raise ValueError(f"{source} gave logits of shape {tuple(logits.shape)}, not {wanted}")

    wanted = (count, game.seats)
    if values.shape == wanted:
        return values

    is_one_value = values.shape in [(count,), (count, 1)] or (count == 1 and values.ndim == 0)
    if not is_one_value:
        raise ValueError(f"{source} gave values of shape {tuple(values.shape)}, not {wanted}")
    if game.sides > 2:
        raise ValueError(
            f"{source} gave one value for each position, but {game.name} has {game.sides} sides: "
            f"give values of shape {wanted}, one for each seat with the mover's first"
        )
    if reward == "points":
        raise ValueError(
            f"{source} gave one value for each position, but one side's points do not tell the "
            f"other's: with reward=points, give values of shape {wanted}"
        )
    return _zero_sum(values.reshape(-1, 1), game.seats)


def _zero_sum(movers: Array, seats: int) -> Array:
    """Extend the mover's values (positions, 1) to all seats, in which the two sides alternate."""
    columns: list[Any] = [movers, -movers] * (seats // 2)
    if isinstance(movers, Tensor):
        return torch.cat(columns, dim=1)
    return np.concatenate(columns, axis=1)


@functools.lru_cache(maxsize=64)
def probe_positions(game: Game) -> Positions:
    """Return a few positions from the start to the end of a game. Callers must not change them."""
    positions = varied_positions(game)
    return positions[np.linspace(0, len(positions) - 1, PROBE_POSITIONS).astype(int)]


def check_meaning(
    evaluate: Callable[[Positions], Any], game: Game, reward: str, source: str
) -> None:
    """Try a network on a few positions, and refuse it if its outputs are on the wrong scale.

    Real logits may sum to 1 by chance in one position, but not in all of them.
    """
    positions = probe_positions(game)[:]
    is_legal = positions.masks() != 0
    logits, values = checked_arrays(evaluate(positions), len(is_legal), game, reward)

    if _are_unequal_probabilities(logits, is_legal):
        raise probabilities_error(source)
    if reward == "points":  # Points have no fixed range.
        return
    if _are_unequal_probabilities(values, np.ones(values.shape, bool)):
        raise ValueError(
            f"{source} gave values that sum to 1 over the seats, like probabilities of winning: "
            "return values from -1 to 1, where 0 is an even game"
        )
    typical = np.median(np.abs(values))
    if MAX_TYPICAL_VALUE < typical < np.inf:
        raise ValueError(
            f"{source} gave values whose typical size is {typical:.3g}: "
            "return values from -1 to 1, as tanh does"
        )


def looks_wrong(logits: np.ndarray, values: np.ndarray, masks: np.ndarray, reward: str) -> bool:
    """Return whether one batch of outputs is odd enough to be worth a call of `check_meaning`."""
    if _could_be_probabilities(logits, masks != 0):
        return True
    if reward == "points":
        return False
    are_large = bool(np.abs(values).max() > MAX_TYPICAL_VALUE)
    return are_large or _could_be_probabilities(values, np.ones(values.shape, bool))


def probabilities_error(source: str) -> ValueError:
    """Return the error for a network whose policy is probabilities."""
    return ValueError(
        f"{source} gave probabilities where logits are expected: return logits, "
        "by leaving out the last softmax or by taking the logarithm"
    )


def _could_be_probabilities(rows: np.ndarray, is_legal: np.ndarray) -> bool:
    """Return whether every row is a distribution, perhaps with its illegal moves masked out."""
    is_masked = ~is_legal & ((rows == 0) | ~(rows > MASKED_BELOW))
    probabilities = np.where(is_masked, 0, rows)
    if not (probabilities >= 0).all():
        return False

    totals = probabilities.sum(axis=1)
    is_whole = np.abs(totals - 1) < SUM_TOLERANCE
    lost_some_to_the_mask = is_masked.any(axis=1) & (totals > 0) & (totals < 1)
    return bool((is_whole | lost_some_to_the_mask).all())


def _are_unequal_probabilities(rows: np.ndarray, is_legal: np.ndarray) -> bool:
    """Return whether the rows are distributions, and would mean something else as logits."""
    if not _could_be_probabilities(rows, is_legal):
        return False
    is_whole = np.abs(rows.sum(axis=1, where=rows > 0) - 1) < SUM_TOLERANCE
    highest = rows.max(axis=1, where=is_legal, initial=0)
    lowest = rows.min(axis=1, where=is_legal, initial=1)
    return bool((is_whole & (lowest < highest)).any())
