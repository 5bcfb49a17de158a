"""The compiled loops of `BatchEnv`. Those that take `first` and `end` act on that run of games."""

from typing import NamedTuple

import numpy as np

from .. import contract
from ..contract import OVER, PLAYER, Rules
from ..jit import entry, inline
from ..kernels.bits import copy
from ..kernels.moves import random_member, write_legal_words, write_mask_word
from ..kernels.outcomes import play_and_pay
from ..kernels.randomness import random_below

ALL_LEGAL = -1


class Step(NamedTuple):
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
def _restart(games: Games, index: int, starts: np.ndarray) -> None:
    copy(starts[random_below(games.start_streams, index, len(starts))], games.states[index])


@inline
def _show(rules: Rules, games: Games, index: int, step: Step) -> None:
    """`step.observation` is flattened to (games, size)."""
    state, legal = games.states[index], games.legal[index]
    write_legal_words(rules, state, legal)
    step.player[index] = state[PLAYER]
    contract.observe(rules, state, state[PLAYER], step.observation[index])
    for word in range(len(legal)):
        write_mask_word(rules, legal[word], word, step.action_mask[index])


@inline
def _allows(games: Games, index: int, action: int) -> bool:
    return games.legal[index, action >> 6] >> (action & 63) & 1 != 0


@entry
def start(rules: Rules, games: Games, starts: np.ndarray, step: Step, first: int, end: int) -> None:
    for index in range(first, end):
        _restart(games, index, starts)
        games.restarted[index] = False
        _show(rules, games, index, step)


@entry
def find_illegal(rules: Rules, games: Games, actions: np.ndarray, first: int, end: int) -> int:
    """The first game whose action is out of range or illegal, or `ALL_LEGAL`."""
    for index in range(first, end):
        if not (0 <= actions[index] < rules.actions and _allows(games, index, actions[index])):
            return index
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
    for index in range(first, end):
        state = games.states[index]
        play_and_pay(rules, state, actions[index], pay_points, step.rewards[index])
        step.terminated[index] = games.restarted[index] = state[OVER] != 0
        if state[OVER]:
            copy(state, games.finals[index])
            _restart(games, index, starts)
        _show(rules, games, index, step)


@entry
def sample(rules: Rules, games: Games, actions: np.ndarray, first: int, end: int) -> None:
    for index in range(first, end):
        actions[index] = random_member(games.legal[index], games.move_streams, index)
