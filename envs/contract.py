"""The compiled half of the game contract: all that environments, search and training may ask.

A game supplies each function with `@implements(function, ItsRules)`. Calls are resolved on the
class of `rules` when the caller is compiled, so they cost nothing at run time.

A *state* is a vector of `Game.state_size` `int64`s. Its first two fields are the same in every
game, and the rest are the game's own. Sets of moves are bit sets: bit `i` of word `w` stands for
action `64 * w + i`.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numba.extending import overload

from .jit import INLINE, Function, add_implementation, inline

PLAYER = 0  # The seat to move. It may be the same twice running.
OVER = 1  # 1 once the game has ended.
FIRST_OWN_FIELD = 2

HEURISTIC_LIMIT = 10_000
CODE = np.int32  # The type of the codes that `features` writes.

ESSENTIAL = ("start", "legal_bits", "play", "total", "observe")
"""No game can be played without these functions. Search, training and agents need the rest."""

State = Any
"""An `int64` vector. NumPy's own type would make `state[A + state[B]]` look like an array."""


class Rules(Protocol):
    """A `NamedTuple` of integers, of a class that belongs to one game: its options, and these."""

    @property
    def seats(self) -> int:
        """How many play."""
        ...

    @property
    def sides(self) -> int:
        """Seat `s` plays for side `s % sides`."""
        ...

    @property
    def actions(self) -> int:
        """How many moves there are, legal or not."""
        ...


def implements(function: Callable[..., Any], rules_class: type) -> Callable[[Function], Function]:
    """Declare the decorated kernel to be one game's version of a function of this module."""

    def register(body: Function) -> Function:
        arguments = list(inspect.signature(function).parameters)
        try:
            inspect.signature(body).bind(*arguments)
        except TypeError:
            raise ValueError(f"{function.__name__} must take ({', '.join(arguments)})") from None

        @functools.wraps(body)
        def select(rules: Any, *args: Any) -> Function | None:
            return body if getattr(rules, "instance_class", None) is rules_class else None

        add_implementation(rules_class, function.__name__, body)
        overload(function, jit_options=INLINE, strict=False)(select)
        return inline(body)

    return register


def start(rules: Rules, state: State, first_player: int) -> None:
    """Overwrite `state` with the start of a game."""
    raise NotImplementedError


def legal_bits(rules: Rules, state: State, word: int) -> int:
    """One word of the set of legal moves. The set is never empty before the game is over."""
    raise NotImplementedError


def forcing_bits(rules: Rules, state: State, word: int) -> int:
    """One word of the set of legal moves that raise the mover's total at once. 0 will do."""
    raise NotImplementedError


def play(rules: Rules, state: State, action: int) -> None:
    """Make a legal move in place, and set `PLAYER` and `OVER`."""
    raise NotImplementedError


def total(rules: Rules, state: State, seat: int) -> int:
    """The seat's total, equal among partners. At the end, the sides with the highest win."""
    raise NotImplementedError


def observe(rules: Rules, state: State, seat: int, observation: np.ndarray) -> None:
    """Overwrite the flattened `int8` observation with the whole position as `seat` sees it."""
    raise NotImplementedError


def restore(rules: Rules, observation: np.ndarray, state: State) -> bool:
    """The inverse of `observe` for an observer who is to move, and who becomes seat 0.

    The values are within `Game.observation_high`. Returns False if they are no position.
    """
    raise NotImplementedError


def transform(rules: Rules, state: State, symmetry: int, image: State) -> None:
    """Overwrite `image` with `state` under one of the game's symmetries; 0 is the identity."""
    raise NotImplementedError


def transform_action(rules: Rules, action: int, symmetry: int) -> int:
    """The move in the image that corresponds to `action` in the original."""
    raise NotImplementedError


def heuristic(rules: Rules, state: State, seat: int) -> int:
    """How good the position looks for `seat`, within ±`HEURISTIC_LIMIT`. Only baselines use it.

    With two sides, their values sum to zero. In a finished game it ranks equal results.
    """
    raise NotImplementedError


def move_priority(rules: Rules, state: State, action: int) -> int:
    """A cheap guess, from 0 to `HEURISTIC_LIMIT`, at a legal move's merit, to order searches."""
    raise NotImplementedError


def advice(rules: Rules, state: State, action: int) -> int:
    """How well a legal move follows the advice that people give at the table; higher is better.

    Optional: a game that has it sets `Game.has_advice`, and the `heuristic` agent can play it.
    """
    raise NotImplementedError


def features(rules: Rules, state: State, numbers: np.ndarray, codes: np.ndarray) -> None:
    """Overwrite a network's inputs, as `Game.features` lays them out, from the mover's view.

    Optional: without it, networks read the observation. A game with `Game.board_features` is also
    called with arrays of that layout's sizes.
    """
    raise NotImplementedError


def afterstate(rules: Rules, state: State, action: int, numbers: np.ndarray) -> int:
    """Overwrite `numbers` with what a legal move leads to. Return the seat whose view they take.

    Optional: a game that has it sets `Game.afterstate_numbers`.
    """
    raise NotImplementedError
