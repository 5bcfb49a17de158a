"""The contract's functions, each applied to every row of `states` (positions, state_size).

They check no shapes and no ranges: `Positions` does that.
"""

import numpy as np

from .. import contract
from ..contract import OVER, Rules
from ..jit import entry
from .moves import is_legal, random_move, write_mask
from .outcomes import write_outcome

NO_FAILURE = -1  # Returned in place of the index at which something failed.


@entry
def start(rules: Rules, states: np.ndarray, first_player: int) -> None:
    """Overwrite each state with the start of a game."""
    for index in range(len(states)):
        contract.start(rules, states[index], first_player)


@entry
def restore(rules: Rules, observations: np.ndarray, states: np.ndarray) -> int:
    """Restore each state from `observations` (positions, size), and return the first to fail."""
    for index in range(len(states)):
        if not contract.restore(rules, observations[index], states[index]):
            return index
    return NO_FAILURE


@entry
def observe(rules: Rules, states: np.ndarray, seats: np.ndarray, observations: np.ndarray) -> None:
    """Overwrite `observations` (positions, size) with what `seats` (positions,) see."""
    for index in range(len(states)):
        contract.observe(rules, states[index], seats[index], observations[index])


@entry
def write_masks(rules: Rules, states: np.ndarray, masks: np.ndarray) -> None:
    """Overwrite the rows of `masks` (positions, actions) that belong to unfinished games."""
    for index in range(len(states)):
        if not states[index, OVER]:
            write_mask(rules, states[index], masks[index])


@entry
def legal_bits(rules: Rules, states: np.ndarray, words: np.ndarray) -> None:
    """Overwrite `words` (positions, move_words) with the sets of legal moves."""
    for index, word in np.ndindex(words.shape):
        words[index, word] = contract.legal_bits(rules, states[index], word)


@entry
def forcing_bits(rules: Rules, states: np.ndarray, words: np.ndarray) -> None:
    """Overwrite `words` (positions, move_words) with the sets of forcing moves."""
    for index, word in np.ndindex(words.shape):
        words[index, word] = contract.forcing_bits(rules, states[index], word)


@entry
def standings(rules: Rules, states: np.ndarray, totals: np.ndarray, rewards: np.ndarray) -> None:
    """Overwrite `totals`, and the `rewards` of finished games. Both are (positions, seats)."""
    for index in range(len(states)):
        for seat in range(rules.seats):
            totals[index, seat] = contract.total(rules, states[index], seat)
        if states[index, OVER]:
            write_outcome(rules, states[index], rewards[index])


@entry
def random_moves(rules: Rules, states: np.ndarray, streams: np.ndarray, moves: np.ndarray) -> None:
    """Draw a legal move into `moves` (positions,) for each unfinished game."""
    for index in range(len(states)):
        if not states[index, OVER]:
            moves[index] = random_move(rules, states[index], streams, index)


@entry
def play(rules: Rules, states: np.ndarray, actions: np.ndarray) -> int:
    """Play `actions` (positions,) if all are legal, and otherwise return the first that is not."""
    for index in range(len(states)):
        if states[index, OVER] or not is_legal(rules, states[index], actions[index]):
            return index
    for index in range(len(states)):
        contract.play(rules, states[index], actions[index])
    return NO_FAILURE


@entry
def replay(rules: Rules, states: np.ndarray, actions: np.ndarray, ends: np.ndarray) -> int:
    """Play a series of moves in each state, and return the place in `actions` of an illegal one.

    `actions` holds all the series, one after another, and `ends` (positions,) says where each ends.
    """
    place = 0
    for index in range(len(states)):
        while place < ends[index]:
            if states[index, OVER] or not is_legal(rules, states[index], actions[place]):
                return place
            contract.play(rules, states[index], actions[place])
            place += 1
    return NO_FAILURE


@entry
def transform(rules: Rules, states: np.ndarray, symmetries: np.ndarray, images: np.ndarray) -> None:
    """Overwrite `images` with each state under its member of `symmetries` (positions,)."""
    for index in range(len(states)):
        contract.transform(rules, states[index], symmetries[index], images[index])


@entry
def transform_actions(rules: Rules, images: np.ndarray) -> None:
    """Overwrite `images` (symmetries, actions) with each action under each symmetry."""
    for symmetry in range(len(images)):
        for action in range(rules.actions):
            images[symmetry, action] = contract.transform_action(rules, action, symmetry)


@entry
def heuristic(rules: Rules, states: np.ndarray, values: np.ndarray) -> None:
    """Overwrite `values` (positions, seats) with each seat's heuristic value."""
    for index, seat in np.ndindex(values.shape):
        values[index, seat] = contract.heuristic(rules, states[index], seat)


@entry
def move_priority(rules: Rules, states: np.ndarray, moves: np.ndarray, scores: np.ndarray) -> None:
    """Overwrite `scores` (positions,) with the priority of each position's move."""
    for index in range(len(states)):
        scores[index] = contract.move_priority(rules, states[index], moves[index])


@entry
def advice(rules: Rules, states: np.ndarray, moves: np.ndarray, scores: np.ndarray) -> None:
    """Overwrite `scores` (positions,) with how well each position's move follows the advice."""
    for index in range(len(states)):
        scores[index] = contract.advice(rules, states[index], moves[index])


@entry
def features(rules: Rules, states: np.ndarray, numbers: np.ndarray, codes: np.ndarray) -> None:
    """Overwrite each row of `numbers` and of `codes`, as `Game.features` lays it out."""
    for index in range(len(states)):
        contract.features(rules, states[index], numbers[index], codes[index])


@entry
def board_features(
    rules: Rules, states: np.ndarray, numbers: np.ndarray, codes: np.ndarray
) -> None:
    """Overwrite each row of `numbers` and of `codes`, as `Game.board_features` lays it out."""
    for index in range(len(states)):
        contract.board_features(rules, states[index], numbers[index], codes[index])


@entry
def afterstate(
    rules: Rules, states: np.ndarray, moves: np.ndarray, numbers: np.ndarray, seats: np.ndarray
) -> None:
    """Overwrite each row of `numbers` with an afterstate, and `seats` with whose view it is."""
    for index in range(len(states)):
        seats[index] = contract.afterstate(rules, states[index], moves[index], numbers[index])
