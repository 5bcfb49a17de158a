"""What a game pays: rewards, and shares of the win.

The sides with the highest total share the win equally. With two sides, a loss, a draw and a win are
shares of 0, 1/2 and 1, and pay rewards of -1, 0 and 1.
"""

from typing import Any

import numpy as np

from .. import contract
from ..contract import OVER, Rules, State
from ..jit import inline

POINT_VALUE = 0.25
"""What a point is worth to a network that is trained on points, which keeps its values near 1."""

Amount = Any
"""A number, an array or a tensor."""


@inline
def reward_for(share: Amount, sides: int) -> Amount:
    """Return what a share of the win pays: 1 to a sole winner, and 0 on average over the sides."""
    return (sides * share - 1) / (sides - 1)


def share_for(reward: Amount, sides: int) -> Amount:
    """Return the share of the win that pays `reward`. It is the inverse of `reward_for`."""
    return (reward * (sides - 1) + 1) / sides


@inline
def write_outcome(rules: Rules, state: State, rewards: np.ndarray) -> None:
    """Overwrite `rewards` (seats,) with what a finished game pays."""
    best = contract.total(rules, state, 0)
    winners = 1
    for side in range(1, rules.sides):
        total = contract.total(rules, state, side)
        if total > best:
            best = total
            winners = 1
        elif total == best:
            winners += 1

    for seat in range(rules.seats):
        share = 1 / winners if contract.total(rules, state, seat) == best else 0.0
        rewards[seat] = reward_for(share, rules.sides)


@inline
def play_and_pay(
    rules: Rules, state: State, action: int, pay_points: bool, rewards: np.ndarray
) -> None:
    """Make a legal move, and overwrite `rewards` (seats,) with what it pays.

    With `pay_points` that is the change in each total. Otherwise it is the outcome, at the end.
    """
    for seat in range(rules.seats):
        rewards[seat] = -contract.total(rules, state, seat) if pay_points else 0
    contract.play(rules, state, action)
    if pay_points:
        for seat in range(rules.seats):
            rewards[seat] += contract.total(rules, state, seat)
    elif state[OVER]:
        write_outcome(rules, state, rewards)
