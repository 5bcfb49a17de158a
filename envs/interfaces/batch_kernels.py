"""The compiled loops of `BatchEnv`. Those that take `first` and `end` act on that run of games."""

from typing import NamedTuple

import numpy as np

from .. import contract
from ..contract import OVER, PLAYER, Rules
from ..jit import entry, inline
from ..kernels.bits import copy, count_bits, nth_bit
from ..kernels.moves import random_member, write_mask_word
from ..kernels.outcomes import play_and_pay, write_outcome
from ..kernels.randomness import random_below

ALL_LEGAL = -1
BLOCK_BYTES = 3072  # Of observations: so few are still being stored while the next block is played.


class Step(NamedTuple):
    """What `BatchEnv` gives after a reset or a move, with a row for each game."""

    observation: np.ndarray
    """`int8` (games, rows, columns, planes), as the seat to move sees it."""
    action_mask: np.ndarray
    """`int8` (games, actions)."""
    player: np.ndarray
    """`int64` (games,): the seat to move."""
    rewards: np.ndarray
    """`float32` (games, seats): what the last move paid."""
    terminated: np.ndarray
    """`bool` (games,): whether it ended the game. If so, the first three show the next one."""


class Games(NamedTuple):
    states: np.ndarray  # (games, state_size)
    legal: np.ndarray  # (games, move_words): follows from the state.
    restarted: np.ndarray  # (games,): whether the last step ended the game,
    finals: np.ndarray  # (games, state_size): and in which state.
    start_streams: np.ndarray  # (games,): for who moves first.
    move_streams: np.ndarray  # (games,): for `sample`.


@inline
def _run(first: int, end: int) -> range:
    return range(np.uint64(first), np.uint64(end))  # Unsigned: no test for a negative index.


@inline
def _restart(games: Games, index: int, starts: np.ndarray) -> None:
    copy(starts[random_below(games.start_streams, index, len(starts))], games.states[index])


@inline
def _show(rules: Rules, games: Games, step: Step, first: int, end: int) -> None:
    """`step.observation` is flattened to (games, size)."""
    for index in _run(first, end):
        state = games.states[index]
        step.player[index] = state[PLAYER]
        contract.observe(rules, state, state[PLAYER], step.observation[index])
    for word in range(games.legal.shape[1]):
        for index in _run(first, end):
            bits = games.legal[index, word] = contract.legal_bits(rules, games.states[index], word)
            write_mask_word(rules, bits, word, step.action_mask[index])


@inline
def _allows(games: Games, index: int, action: int) -> bool:
    return games.legal[index, np.uint64(action >> 6)] >> (action & 63) & 1 != 0


@entry
def start(rules: Rules, games: Games, starts: np.ndarray, step: Step, first: int, end: int) -> None:
    for index in range(first, end):
        _restart(games, index, starts)
        games.restarted[index] = False
    _show(rules, games, step, first, end)


@entry
def find_illegal(rules: Rules, games: Games, actions: np.ndarray, first: int, end: int) -> int:
    """The first game whose action is out of range or illegal, or `ALL_LEGAL`."""
    for index in _run(first, end):
        if not (0 <= actions[index] < rules.actions and _allows(games, index, actions[index])):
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
    # Short loops keep their addresses in registers, which one long loop cannot.
    size = max(1, BLOCK_BYTES // step.observation.shape[1])
    for block in range(first, end, size):
        stop = min(end, block + size)
        for seat in range(rules.seats):
            for index in _run(block, stop):
                step.rewards[index, seat] = 0
        for index in _run(block, stop):
            state = games.states[index]
            if pay_points:
                play_and_pay(rules, state, actions[index], True, step.rewards[index])
            else:
                contract.play(rules, state, actions[index])
            step.terminated[index] = games.restarted[index] = state[OVER] != 0
        for index in _run(block, stop):
            if step.terminated[index]:
                if not pay_points:
                    write_outcome(rules, games.states[index], step.rewards[index])
                copy(games.states[index], games.finals[index])
                _restart(games, index, starts)
        _show(rules, games, step, block, stop)


@entry
def sample(rules: Rules, games: Games, actions: np.ndarray, first: int, end: int) -> None:
    if games.legal.shape[1] == 1:  # The same, twice as fast.
        for index in _run(first, end):
            bits = games.legal[index, 0]
            actions[index] = nth_bit(
                bits, random_below(games.move_streams, index, count_bits(bits))
            )
        return
    for index in _run(first, end):
        actions[index] = random_member(games.legal[index], games.move_streams, index)
