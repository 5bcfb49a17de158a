"""The compiled half of the game contract: all that environments, search and training ask of a game.

A game supplies each function with `@implements(function, ItsRules)`. A call is resolved on the
class of `rules` when the caller is compiled, so it costs nothing at run time.

A *state* is a vector of `Game.state_size` `int64`s. Its first two fields, `PLAYER` and `OVER`, are
the same in every game, and the rest are the game's own.

A set of moves is a bit set, in words of 64 bits: bit `i` of word `w` stands for action
`64 * w + i`.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numba.extending import overload

from .jit import IMPLEMENTATIONS, INLINE_OPTIONS, Function, add_implementation, inline

# The fields of a state.
PLAYER = 0  # The seat to move. It may be the same twice running.
OVER = 1  # 1 once the game has ended, and 0 before.
FIRST_OWN_FIELD = 2

HEURISTIC_LIMIT = 10_000
CODE = np.int32  # The type of the codes that `features` writes.

ESSENTIAL = ("start", "legal_bits", "play", "total", "observe")
"""No game can be played without these functions. Search, training and agents need the rest."""

State = Any
"""An `int64` vector. NumPy's own type would make `state[A + state[B]]` look like an array."""


class Rules(Protocol):
    """A game's options, as a `NamedTuple` of integers whose class belongs to that game alone.

    It has at least these three fields.
    """

    @property
    def seats(self) -> int:
        """The number of players."""
        ...

    @property
    def sides(self) -> int:
        """The number of competing sides. Seat `s` plays for side `s % sides`."""
        ...

    @property
    def actions(self) -> int:
        """The number of moves that there are, legal or not."""
        ...


def implements(function: Callable[..., Any], rules_class: type) -> Callable[[Function], Function]:
    """Declare the decorated kernel to be one game's version of a function of this module."""

    def register(body: Function) -> Function:
        parameters = list(inspect.signature(function).parameters)
        try:
            inspect.signature(body).bind(*parameters)
        except TypeError:
            raise ValueError(f"{function.__name__} must take ({', '.join(parameters)})") from None
        add_implementation(rules_class, function.__name__, body)

        # Numba calls this with the types of a call's arguments, and compiles what it returns.
        @functools.wraps(body)
        def select(rules: Any, *args: Any) -> Function | None:
            return body if getattr(rules, "instance_class", None) is rules_class else None

        overload(function, jit_options=INLINE_OPTIONS, strict=False)(select)
        return inline(body)

    return register


def start(rules: Rules, state: State, first_player: int) -> None:
    """Overwrite `state` with the start of a game."""
    raise NotImplementedError


def legal_bits(rules: Rules, state: State, word: int) -> int:
    """Return one word of the set of legal moves, which is never empty before the game is over."""
    raise NotImplementedError


def forcing_bits(rules: Rules, state: State, word: int) -> int:
    """Return one word of the set of legal moves that raise the mover's total at once.

    Minimax follows these moves past its depth. A game may always return 0.
    """
    raise NotImplementedError


def play(rules: Rules, state: State, action: int) -> None:
    """Make a legal move in place, and set `PLAYER` and `OVER`."""
    raise NotImplementedError


def total(rules: Rules, state: State, seat: int) -> int:
    """Return a seat's total, which partners share. At the end, the highest total wins."""
    raise NotImplementedError


def observe(rules: Rules, state: State, seat: int, observation: np.ndarray) -> None:
    """Overwrite the flattened `int8` observation with the whole position as `seat` sees it."""
    raise NotImplementedError


def restore(rules: Rules, observation: np.ndarray, state: State) -> bool:
    """Overwrite `state` with the position that an observation shows, and return whether it is one.

    This is the inverse of `observe` for an observer who is to move, and who becomes seat 0. The
    observation's values are within `Game.observation_high`.
    """
    raise NotImplementedError


def transform(rules: Rules, state: State, symmetry: int, image: State) -> None:
    """Overwrite `image` with `state` under one of the game's symmetries; 0 is the identity."""
    raise NotImplementedError


def transform_action(rules: Rules, action: int, symmetry: int) -> int:
    """Return the move in the image that corresponds to `action` in the original position."""
    raise NotImplementedError


def heuristic(rules: Rules, state: State, seat: int) -> int:
    """Return how good the position looks for `seat`, within ±`HEURISTIC_LIMIT`.

    Only the baseline agents use it. With two sides, their values sum to zero. In a finished game
    it ranks equal results, such as an early win above a late one.
    """
    raise NotImplementedError


def move_priority(rules: Rules, state: State, action: int) -> int:
    """Return a cheap guess at how good a legal move is, from 0 to `HEURISTIC_LIMIT`.

    Searches try the moves with the highest priority first.
    """
    raise NotImplementedError


def advice(rules: Rules, state: State, action: int) -> int:
    """Return how well a legal move follows people's rules of thumb; higher is better.

    This is optional. A game that has it sets `Game.has_advice`, and the `heuristic` agent can then
    play that game.
    """
    raise NotImplementedError


def features(rules: Rules, state: State, numbers: np.ndarray, codes: np.ndarray) -> None:
    """Overwrite a network's inputs, from the mover's view, as `Game.features` lays them out.

    `numbers` is a `float32` vector of dense inputs, and `codes` is an `int32` vector of indices
    into learned weights. This is optional. Without it, networks read the observation.
    """
    raise NotImplementedError


def board_features(rules: Rules, state: State, numbers: np.ndarray, codes: np.ndarray) -> None:
    """Overwrite a network's inputs, from the mover's view, as `Game.board_features` lays them out.

    This is optional. In a game that leaves it out, `features` is called in its place.
    """
    raise NotImplementedError


def afterstate(rules: Rules, state: State, action: int, numbers: np.ndarray) -> int:
    """Write the features after a legal move to `numbers`, and return the seat that they are for.

    This is optional. A game that has it sets `Game.afterstate_numbers`.
    """
    raise NotImplementedError


@overload(board_features, jit_options=INLINE_OPTIONS, strict=False)
def _default_board_features(rules: Any, state: Any, numbers: Any, codes: Any) -> Any:
    """Select a game's `features`, if it has no `board_features` of its own."""
    implementations = IMPLEMENTATIONS[rules.instance_class]
    return None if "board_features" in implementations else implementations.get("features")
