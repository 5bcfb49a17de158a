"""The contract's functions over `states` (positions, state_size). They check nothing."""

import numpy as np

from .. import contract
from ..contract import OVER, Rules
from ..jit import entry
from .moves import is_legal, random_move, write_mask
from .outcomes import write_outcome


@entry
def start(rules: Rules, states: np.ndarray, first_player: int) -> None:
    for index in range(len(states)):
        contract.start(rules, states[index], first_player)


@entry
def restore(rules: Rules, observations: np.ndarray, states: np.ndarray) -> int:
    for index in range(len(states)):
        if not contract.restore(rules, observations[index], states[index]):
            return index
    return -1


@entry
def observe(rules: Rules, states: np.ndarray, seats: np.ndarray, observations: np.ndarray) -> None:
    for index in range(len(states)):
        contract.observe(rules, states[index], seats[index], observations[index])


@entry
def write_masks(rules: Rules, states: np.ndarray, masks: np.ndarray) -> None:
    for index in range(len(states)):
        if not states[index, OVER]:
            write_mask(rules, states[index], masks[index])


@entry
def standings(rules: Rules, states: np.ndarray, totals: np.ndarray, rewards: np.ndarray) -> None:
    for index in range(len(states)):
        for seat in range(rules.seats):
            totals[index, seat] = contract.total(rules, states[index], seat)
        if states[index, OVER]:
            write_outcome(rules, states[index], rewards[index])


@entry
def random_moves(rules: Rules, states: np.ndarray, streams: np.ndarray, moves: np.ndarray) -> None:
    for index in range(len(states)):
        if not states[index, OVER]:
            moves[index] = random_move(rules, states[index], streams, index)


@entry
def play(rules: Rules, states: np.ndarray, actions: np.ndarray) -> int:
    for index in range(len(states)):
        if states[index, OVER] or not is_legal(rules, states[index], actions[index]):
            return index
    for index in range(len(states)):
        contract.play(rules, states[index], actions[index])
    return -1


@entry
def replay(rules: Rules, states: np.ndarray, actions: np.ndarray, ends: np.ndarray) -> int:
    place = 0
    for index in range(len(states)):
        while place < ends[index]:
            if states[index, OVER] or not is_legal(rules, states[index], actions[place]):
                return place
            contract.play(rules, states[index], actions[place])
            place += 1
    return -1


@entry
def transform(rules: Rules, states: np.ndarray, symmetries: np.ndarray, images: np.ndarray) -> None:
    for index in range(len(states)):
        contract.transform(rules, states[index], symmetries[index], images[index])


@entry
def transform_actions(rules: Rules, images: np.ndarray) -> None:
    for symmetry in range(len(images)):
        for action in range(rules.actions):
            images[symmetry, action] = contract.transform_action(rules, action, symmetry)


@entry
def features(rules: Rules, states: np.ndarray, numbers: np.ndarray, codes: np.ndarray) -> None:
    for index in range(len(states)):
        contract.features(rules, states[index], numbers[index], codes[index])
