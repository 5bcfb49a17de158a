"""The compiled loops of `BatchEnv`.

Each acts on the games from `first` up to `end`. Here `Step.observation` is flattened, to
(games, size).
"""

from typing import NamedTuple

import numpy as np

from .. import contract
from ..contract import OVER, PLAYER, Rules
from ..jit import entry, entry_without_game, inline
from ..kernels.bits import copy, count_bits, nth_bit
from ..kernels.moves import random_member, write_mask_word
from ..kernels.outcomes import play_and_pay, write_outcome
from ..kernels.randomness import random_below

ALL_LEGAL = -1

# Games advance in blocks with about this many bytes of observations. That is few enough for the
# processor to finish storing them while it plays the next block.
BLOCK_BYTES = 3072


class Step(NamedTuple):
    """What `BatchEnv` returns after a reset or a move, with a row for each game."""

    observation: np.ndarray
    """The position as the seat to move sees it, as `int8` (games, rows, columns, planes)."""
    action_mask: np.ndarray
    """1 for each legal move, as `int8` (games, actions)."""
    player: np.ndarray
    """The seat to move, as `int64` (games,)."""
    rewards: np.ndarray
    """What the last move paid each seat, as `float32` (games, seats)."""
    terminated: np.ndarray
    """Whether the last move ended the game, as `bool` (games,). If it did, the first three fields
    show the next game."""


class Games(NamedTuple):
    """The games in progress in a `BatchEnv`."""

    states: np.ndarray  # (games, state_size)
    legal_moves: np.ndarray  # (games, move_words): a bit set, which follows from the state.
    restarted: np.ndarray  # (games,): whether the last step ended the game.
    final_states: np.ndarray  # (games, state_size): the state in which it ended, if it did.
    start_streams: np.ndarray  # (games,): random states, to draw who moves first.
    move_streams: np.ndarray  # (games,): random states, for `sample`.


@entry
def start(rules: Rules, games: Games, starts: np.ndarray, step: Step, first: int, end: int) -> None:
    """Start each game from one of `starts` (choices, state_size), and show it in `step`."""
    for index in range(first, end):
        _restart(games, index, starts)
        games.restarted[index] = False
    _show(rules, games, step, first, end)


@entry_without_game
def find_illegal(games: Games, actions: np.ndarray, first: int, end: int) -> int:
    """Return the first game whose action is illegal, or `ALL_LEGAL`. All must be in range."""
    for index in _unsigned_range(first, end):
        action = actions[index]
        bits = games.legal_moves[index, np.uint64(action >> 6)]
        if not (bits >> (action & 63)) & 1:
            return int(np.int64(index))
    return ALL_LEGAL


@entry
def advance(
    rules: Rules,
    games: Games,
    actions: np.ndarray,
    pay_points: bool,
    starts: np.ndarray,
    step: Step,
    first: int,
    end: int,
) -> None:
    """Make a legal move in each game, restart those that end, and write all of `step`."""
    # Several short loops keep their addresses in registers, which one long loop cannot.
    block_size = max(1, BLOCK_BYTES // step.observation.shape[1])
    for block_first in range(first, end, block_size):
        block_end = min(end, block_first + block_size)
        block = _unsigned_range(block_first, block_end)

        for seat in range(rules.seats):
            for index in block:
                step.rewards[index, seat] = 0

        for index in block:
            state = games.states[index]
            if pay_points:
                play_and_pay(rules, state, actions[index], True, step.rewards[index])
            else:
                contract.play(rules, state, actions[index])
            step.terminated[index] = games.restarted[index] = state[OVER] != 0

        for index in block:
            if step.terminated[index]:
                if not pay_points:
                    write_outcome(rules, games.states[index], step.rewards[index])
                copy(games.states[index], games.final_states[index])
                _restart(games, index, starts)

        _show(rules, games, step, block_first, block_end)


@entry_without_game
def sample(games: Games, actions: np.ndarray, first: int, end: int) -> None:
    """Overwrite `actions` (games,) with uniformly drawn legal moves."""
    if games.legal_moves.shape[1] == 1:  # This draws the same moves, twice as fast.
        for index in _unsigned_range(first, end):
            bits = games.legal_moves[index, 0]
            rank = random_below(games.move_streams, index, count_bits(bits))
            actions[index] = nth_bit(bits, rank)
    else:
        for index in _unsigned_range(first, end):
            actions[index] = random_member(games.legal_moves[index], games.move_streams, index)


@inline
def _unsigned_range(first: int, end: int) -> range:
    """Return a range of unsigned indices, which Numba need not test for being negative."""
    return range(np.uint64(first), np.uint64(end))


@inline
def _restart(games: Games, index: int, starts: np.ndarray) -> None:
    """Overwrite one game's state with a draw from `starts` (choices, state_size)."""
    choice = random_below(games.start_streams, index, len(starts))
    copy(starts[choice], games.states[index])


@inline
def _show(rules: Rules, games: Games, step: Step, first: int, end: int) -> None:
    """Write each game's player, observation and mask to `step`, and note its legal moves."""
    for index in _unsigned_range(first, end):
        state = games.states[index]
        step.player[index] = state[PLAYER]
        contract.observe(rules, state, state[PLAYER], step.observation[index])

    for word in range(games.legal_moves.shape[1]):
        for index in _unsigned_range(first, end):
            bits = contract.legal_bits(rules, games.states[index], word)
            games.legal_moves[index, word] = bits
            write_mask_word(rules, bits, word, step.action_mask[index])
