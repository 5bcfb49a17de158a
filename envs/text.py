"""Wording that every game shares."""

import numpy as np

from .positions import Positions


def describe_turn(position: Positions) -> str:
    """Who is to move in a single position, or how its game ended."""
    if not position.over[0]:
        return f"{position.game.seat_name(position.players[0])} to move"
    winners = [
        position.game.seat_name(seat) for seat in np.flatnonzero(position.rewards()[0] > 0).tolist()
    ]
    if not winners:
        return "Draw"
    return f"{' and '.join(winners)} {'wins' if len(winners) == 1 else 'win'}"
