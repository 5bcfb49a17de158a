"""What a game pays: rewards, and shares of the win."""

from typing import Any

import numpy as np

from .. import contract
from ..contract import Rules, State
from ..jit import inline

POINT_VALUE = 0.25
"""What a point is worth to a network that is trained on points, which keeps its values near 1."""

Amount = Any
"""A number, an array or a tensor."""


@inline
def reward_for(share: Amount, sides: int) -> Amount:
    """What a share of the win pays: 1 to a sole winner, and 0 on average over the sides."""
    return (sides * share - 1) / (sides - 1)


def share_for(reward: Amount, sides: int) -> Amount:
    """The inverse of `reward_for`."""
    return (reward * (sides - 1) + 1) / sides


@inline
def write_outcome(rules: Rules, state: State, rewards: np.ndarray) -> None:
    """Overwrite `rewards` (seats,) for a finished game. The highest totals share the win."""
    best = contract.total(rules, state, 0)
    winners = 1
    for side in range(1, rules.sides):
        total = contract.total(rules, state, side)
        if total > best:
            best, winners = total, 1
        elif total == best:
            winners += 1
    for seat in range(rules.seats):
        share = 1 / winners if contract.total(rules, state, seat) == best else 0.0
        rewards[seat] = reward_for(share, rules.sides)


@inline
def play_and_pay(
    rules: Rules, state: State, action: int, pay_points: bool, rewards: np.ndarray
) -> None:
    """Make a legal move, and overwrite `rewards` (seats,) with what it pays."""
    for seat in range(rules.seats):
        rewards[seat] = -contract.total(rules, state, seat) if pay_points else 0
    contract.play(rules, state, action)
    if pay_points:
        for seat in range(rules.seats):
            rewards[seat] += contract.total(rules, state, seat)
    elif state[contract.OVER]:
        write_outcome(rules, state, rewards)
