"""Kernels that follow from the contract, and so are the same for every game."""

import numpy as np

from . import contract
from .bits import count_bits, lowest_bit, nth_bit, without_lowest
from .contract import Rules, State
from .jit import inline, kernel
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
        store_bits(mask, first, bits)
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
def random_member(words: np.ndarray, streams: np.ndarray, index: int) -> int:
    """A move of a set that is not empty, drawn uniformly with stream `index`."""
    count = 0
    for word in range(len(words)):
        count += count_bits(words[word])
    rank, chosen = random_below(streams, index, count), 0
    for _ in range(len(words) - 1):
        skip = int(rank >= count_bits(words[chosen]))
        rank -= skip * count_bits(words[chosen])
        chosen += skip
    return 64 * chosen + nth_bit(words[chosen], rank)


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


@kernel
def write_outcome(rules: Rules, state: State, rewards: np.ndarray) -> None:
    """Overwrite `rewards` (seats,) with the result of a finished game.

    The sides with the highest total share the win. A sole winner gets 1, and the sides sum to 0.
    """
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
        rewards[seat] = (rules.sides * share - 1) / (rules.sides - 1)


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
