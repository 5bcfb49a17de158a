"""Small endgames, and their exact values by brute force over the literal rules."""

import random

from fourfold.envs import Positions, get_game

from ..reference import lively_move, reference_for


def moves_left(reference):
    if hasattr(reference, "reserves"):
        return sum(map(sum, reference.reserves))
    return 42 - len(reference.board)


def endgames(name, count, left):
    """Pairs of a reference and the same position for the kernels, `left` moves from the end."""
    chance = random.Random(0)
    while count:
        reference, position = reference_for(name), Positions.start(get_game(name))
        while not reference.over and moves_left(reference) > left:
            action = lively_move(reference, chance)
            if name == "connect_four":  # Put off winning, or few games would get this far.
                quiet = [move for move in reference.legal() if not reference.after(move).over]
                action = chance.choice(quiet or [action])
            reference.play(action)
            position.play(action)
        if not reference.over:
            count -= 1
            yield reference, position


def paranoid_value(reference, seat, worth):
    """The most `worth(finished game, seat)` that the seat's side can force."""
    if reference.over:
        return worth(reference, seat)
    values = [paranoid_value(reference.after(move), seat, worth) for move in reference.legal()]
    friendly = any(seat in side and reference.player in side for side in reference.sides)
    return max(values) if friendly else min(values)
