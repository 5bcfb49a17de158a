"""The Python half of the game contract: sizes, notation, text and pictures."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.checks import check_integer
from .canvas import Scene, draw_lines
from .contract import ESSENTIAL, FIRST_OWN_FIELD, Rules
from .jit import IMPLEMENTATIONS
from .tabletop import Tabletop

_LIMITS = {
    "seats": (2, 64),
    "sides": (2, 64),
    "actions": (1, 32_767),
    "state_size": (FIRST_OWN_FIELD, 100_000),
    "max_moves": (1, 100_000),
    "symmetries": (1, 100_000),
}


@dataclass(frozen=True)
class PatternFeatures:
    """A board described by the state of each of its local patterns.

    `codes` holds `patterns` indices below `table_size`, with 0 for a pattern that does not matter.
    `numbers` holds `move_flags` values for each action.
    """

    patterns: int
    table_size: int
    move_flags: int


@dataclass(frozen=True)
class MoveKindFeatures:
    """Actions in equal, interchangeable blocks, with each move described by its kinds.

    `numbers` is (blocks, block_numbers). `codes` is (blocks, aspects, actions in a block), and
    gives each move a kind below `kinds` under each aspect.
    """

    blocks: int
    block_numbers: int
    aspects: int
    kinds: int


class Game(ABC):
    """One game with its options fixed. Instances are immutable and can be pickled."""

    name: str
    """The full name, which models and records store. It differs wherever the rules do."""
    env_name: str
    """The name and version of the environment, such as `connect_four_v0`."""
    title: str = ""
    """The name that people are told when they play."""
    brief_rules: tuple[str, ...] = ()
    """The rules, likewise."""
    rules: Rules
    """The `NamedTuple` that the game's kernels are given."""
    state_size: int
    """How many `int64`s a state has."""
    max_moves: int
    """No game is longer."""
    observation_high: np.ndarray
    """`int8` (rows, columns, planes): the highest value of each entry. The lowest is 0."""
    symmetries: int = 1
    """How many `contract.transform` knows, with the identity."""
    features: PatternFeatures | MoveKindFeatures | None = None
    """The layout of `contract.features`, if the game has that."""
    board_features: MoveKindFeatures | None = None
    """For `board_kinds` networks: a larger layout, which `contract.features` tells by its sizes."""
    afterstate_numbers: int = 0
    """For `afterstates` networks, with `board_features`: how many `contract.afterstate` writes."""
    colour_planes: tuple[tuple[int, ...], ...] | None = None
    """For `colour_sets` networks, if an action is `cells * colour + cell` and colours are alike:
    each list of planes that has one for every colour, starting with the pieces that show."""
    has_advice: bool = False
    """Whether it has `contract.advice`."""
    has_points: bool = False
    """Whether totals are points gathered along the way, rather than just marking the winner."""
    shows_final_mask: bool = False
    """Whether `env()` still shows the otherwise legal moves once the game is over."""
    flattens_mask_first: bool = False
    """Whether the mask comes before the board in the observation space of `env()`."""
    move_separator: str = " "
    """What stands between written moves."""
    options: tuple[str, ...] = ()
    """The constructor's keyword arguments, each of which is also an attribute."""

    @property
    def seats(self) -> int:
        """How many play."""
        return self.rules.seats

    @property
    def sides(self) -> int:
        """How many compete. Partners share a side."""
        return self.rules.sides

    @property
    def actions(self) -> int:
        """How many moves there are, legal or not."""
        return self.rules.actions

    @property
    def observation_shape(self) -> tuple[int, ...]:
        """(rows, columns, planes)"""
        return self.observation_high.shape

    @abstractmethod
    def format_move(self, action: int) -> str:
        """The move in the written notation."""

    @abstractmethod
    def parse_move(self, text: str) -> int:
        """The action for one written move; `ValueError` if it is not one."""

    @abstractmethod
    def draw_text(self, state: np.ndarray) -> str:
        """The position as lines of plain text, without whose turn it is."""

    def draw_picture(self, scene: Scene) -> np.ndarray:
        """`uint8` (height, width, 3), of the same size every time."""
        return draw_lines(f"{self.draw_text(scene.state)}\n{scene.status}")

    def lay_out(self, scene: Scene) -> Tabletop | None:
        """Optional: with it, the terminal's board is coloured, and the browser has one."""
        return None

    def with_options(self, **changes: Any) -> "Game":
        """This game with some of its `options` changed."""
        if not changes:
            return self
        return type(self)(**{name: getattr(self, name) for name in self.options} | changes)

    def seat_name(self, seat: int) -> str:
        """What pictures and text call a seat."""
        return f"player_{seat}"

    def explain_illegal(self, state: np.ndarray, action: int) -> str:
        """The rule that an illegal move breaks."""
        return "the rules do not allow it here"

    def split_moves(self, text: str) -> list[str]:
        """Each of some written moves."""
        return text.replace(",", " ").split()

    def parse_moves(self, text: str) -> list[int]:
        """The actions for written moves, whether or not they are legal."""
        if not isinstance(text, str):
            raise ValueError(f"moves must be a string in the written notation, not {text!r}")
        actions = []
        for number, move in enumerate(self.split_moves(text), 1):
            try:
                actions.append(self.parse_move(move))
            except ValueError as error:
                raise ValueError(f"move {number}: {error}") from None
        return actions

    def format_moves(self, actions: Iterable[int]) -> str:
        """Actions in the written notation."""
        return self.move_separator.join(map(self.format_move, actions))

    def info(self, states: np.ndarray) -> dict[str, np.ndarray]:
        """Fresh arrays for an environment's `info`, with the same keys and shapes every time.

        `states` is one state or a stack of them, and the arrays are stacked likewise.
        """
        return {}

    def __repr__(self) -> str:
        return f"<Game {self.name}>"


def check_sizes(game: Game) -> Game:
    """`game`, if it has the sizes and the functions that compiled code takes on trust."""
    kind = type(game).__name__
    for name in ("name", "rules", "state_size", "max_moves", "observation_high"):
        if not hasattr(game, name):
            raise ValueError(f"{kind} needs the attribute {name}")
    if not {"seats", "sides", "actions"} <= set(getattr(game.rules, "_fields", ())):
        raise ValueError(f"{kind}.rules must be a NamedTuple with seats, sides and actions")
    for name, (low, high) in _LIMITS.items():
        check_integer(f"{kind}.{name}", getattr(game, name), low, high)
    if game.seats % game.sides:
        raise ValueError(f"{kind}.rules: seats must be a multiple of sides")
    high = game.observation_high
    if not isinstance(high, np.ndarray) or (high.dtype, high.ndim) != (np.int8, 3) or not high.size:
        raise ValueError(f"{kind}.observation_high must be int8 (rows, columns, planes)")
    has_features = bool(game.features or game.board_features)
    needed = [*ESSENTIAL, *["advice"] * game.has_advice, *["features"] * has_features]
    needed += ["afterstate"] * bool(game.afterstate_numbers)
    for name in (each for each in needed if each not in IMPLEMENTATIONS[type(game.rules)]):
        decorator = f"@implements(contract.{name}, {type(game.rules).__qualname__})"
        raise ValueError(f"{kind} has no {name}: write one under {decorator}")
    return game
