"""Sets of legal moves: as lists, as masks, and to draw from at random.

A set of moves is a bit set in words of 64 bits, and a mask has a byte for each action:

    word        0                  1
    bit         0  1  2 ... 63     0  1  2 ... 63
    action      0  1  2 ... 63    64 65 66 ... 127
"""

import numpy as np

from .. import contract
from ..contract import OVER, Rules, State
from ..jit import inline
from .bits import count_bits, lowest_bit, nth_bit, without_lowest
from .randomness import random_below
from .wide_stores import store_bits

NO_MOVE = -1  # Stands in for an action where there is none.


@inline
def move_words(rules: Rules) -> int:
    """Return the number of words in a set of moves."""
    return (rules.actions + 63) >> 6


@inline
def is_legal(rules: Rules, state: State, action: int) -> bool:
    """Return whether an action that is in range is legal in an unfinished game."""
    bits = contract.legal_bits(rules, state, action >> 6)
    return (bits >> (action & 63)) & 1 != 0


@inline
def has_forcing_move(rules: Rules, state: State) -> bool:
    """Return whether the mover can raise its total at once."""
    found = 0
    for word in range(move_words(rules)):
        found |= contract.forcing_bits(rules, state, word)
    return found != 0


@inline
def list_moves(rules: Rules, state: State, only_forcing: bool, moves: np.ndarray) -> int:
    """Write the legal moves, in order, to the front of `moves`, and return their number."""
    count = 0
    for word in range(move_words(rules)):
        if only_forcing:
            bits = contract.forcing_bits(rules, state, word)
        else:
            bits = contract.legal_bits(rules, state, word)
        while bits:
            moves[count] = 64 * word + lowest_bit(bits)
            count += 1
            bits = without_lowest(bits)
    return count


@inline
def write_mask_word(rules: Rules, bits: int, word: int, mask: np.ndarray) -> None:
    """Overwrite the part of `mask` (actions,) that one word of a set of moves stands for."""
    first = 64 * word
    remaining = rules.actions - first
    if remaining >= 64:
        store_bits(mask, first, bits, 64)
    elif 4 <= remaining <= 8:  # Two stores that may overlap, as for Connect Four's seven moves.
        store_bits(mask, first, bits, 4)
        store_bits(mask, rules.actions - 4, bits >> (remaining - 4), 4)
    else:
        for action in range(first, rules.actions):
            mask[np.uint64(action)] = bits & 1  # Unsigned, to skip the test for a negative index.
            bits >>= 1


@inline
def write_mask(rules: Rules, state: State, mask: np.ndarray) -> None:
    """Overwrite `mask` (actions,) with 1 for each legal move and 0 for the rest."""
    for word in range(move_words(rules)):
        write_mask_word(rules, contract.legal_bits(rules, state, word), word, mask)


@inline
def write_legal_words(rules: Rules, state: State, words: np.ndarray) -> None:
    """Overwrite `words` (move_words,) with the set of legal moves, empty in a finished game."""
    for word in range(len(words)):
        words[word] = 0 if state[OVER] else contract.legal_bits(rules, state, word)


@inline
def count_members(words: np.ndarray) -> int:
    """Return the number of moves in a set."""
    count = 0
    for word in range(len(words)):
        count += count_bits(words[word])
    return count


@inline
def nth_member(words: np.ndarray, rank: int) -> int:
    """Return the move of a set that has `rank` moves before it."""
    word = 0
    for _ in range(len(words) - 1):  # It has no branch, which the processor could not predict.
        in_word = count_bits(words[word])
        skip = int(rank >= in_word)
        rank -= skip * in_word
        word += skip
    return 64 * word + nth_bit(words[word], rank)


@inline
def random_member(words: np.ndarray, streams: np.ndarray, index: int) -> int:
    """Return a uniform draw from a set of moves that is not empty, using `streams[index]`."""
    rank = random_below(streams, index, count_members(words))
    return nth_member(words, rank)


@inline
def random_move(rules: Rules, state: State, streams: np.ndarray, index: int) -> int:
    """Return a uniformly drawn legal move of an unfinished game, using `streams[index]`.

    It draws the same move as `random_member`, but needs no array for the set.
    """
    count = 0
    for word in range(move_words(rules)):
        count += count_bits(contract.legal_bits(rules, state, word))
    rank = random_below(streams, index, count)

    for word in range(move_words(rules)):
        bits = contract.legal_bits(rules, state, word)
        if rank < count_bits(bits):
            return 64 * word + nth_bit(bits, rank)
        rank -= count_bits(bits)
    return NO_MOVE
