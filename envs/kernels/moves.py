"""Sets of legal moves, as lists, masks and random draws."""

import numpy as np

from .. import contract
from ..contract import Rules, State
from ..jit import inline
from .bits import count_bits, lowest_bit, nth_bit, without_lowest
from .randomness import random_below
from .wide_stores import store_bits


@inline
def move_words(rules: Rules) -> int:
    """How many words a set of moves has."""
    return (rules.actions + 63) >> 6


@inline
def is_legal(rules: Rules, state: State, action: int) -> bool:
    return contract.legal_bits(rules, state, action >> 6) >> (action & 63) & 1 != 0


@inline
def has_forcing_move(rules: Rules, state: State) -> bool:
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
    if first + 64 <= rules.actions:
        store_bits(mask, first, bits, 64)
    elif 4 <= rules.actions - first <= 8:
        store_bits(mask, first, bits, 4)
        store_bits(mask, rules.actions - 4, bits >> rules.actions - first - 4, 4)
    else:
        for action in range(first, rules.actions):
            mask[np.uint64(action)] = bits & 1  # Unsigned: no test for a negative index.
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
        words[word] = 0 if state[contract.OVER] else contract.legal_bits(rules, state, word)


@inline
def count_members(words: np.ndarray) -> int:
    count = 0
    for word in range(len(words)):
        count += count_bits(words[word])
    return count


@inline
def nth_member(words: np.ndarray, rank: int) -> int:
    """The move of a set that has `rank` moves before it."""
    chosen = 0
    for _ in range(len(words) - 1):
        skip = int(rank >= count_bits(words[chosen]))
        rank -= skip * count_bits(words[chosen])
        chosen += skip
    return 64 * chosen + nth_bit(words[chosen], rank)


@inline
def random_member(words: np.ndarray, streams: np.ndarray, index: int) -> int:
    """A move of a set that is not empty, drawn uniformly with stream `index`."""
    return nth_member(words, random_below(streams, index, count_members(words)))


@inline
def random_move(rules: Rules, state: State, streams: np.ndarray, index: int) -> int:
    """A legal move of an unfinished game, drawn uniformly with stream `index`."""
    count = 0
    for word in range(move_words(rules)):
        count += count_bits(contract.legal_bits(rules, state, word))
    rank = random_below(streams, index, count)
    for word in range(move_words(rules)):
        bits = contract.legal_bits(rules, state, word)
        if rank < count_bits(bits):
            return 64 * word + nth_bit(bits, rank)
        rank -= count_bits(bits)
    return -1
