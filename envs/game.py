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

# The lowest and the highest value of each of a game's sizes.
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
    """The layout of features that describe a board by the state of each of its local patterns.

    `codes` holds `patterns` indices below `table_size`, with 0 for a pattern that does not matter.
    `numbers` holds `move_flags` values for each action.
    """

    patterns: int
    table_size: int
    move_flags: int


@dataclass(frozen=True)
class MoveKindFeatures:
    """The layout of features that put each move into categories, which are called kinds.

    The actions come in interchangeable blocks, such as one for each colour. An aspect is one way
    to categorise a move. `numbers` is (blocks, block_numbers). `codes` is (blocks, aspects, actions
    in a block), and gives each move a kind below `kinds` under each aspect.
    """

    blocks: int
    block_numbers: int
    aspects: int
    kinds: int


class Game(ABC):
    """One game with its options fixed. Instances are immutable and can be pickled."""

    name: str
    """The full name, which models and records store. It must differ wherever the rules do."""
    env_name: str
    """The name and version of the environment, such as `connect_four_v0`."""
    title: str = ""
    """The name that people are shown when they play."""
    brief_rules: tuple[str, ...] = ()
    """The rules in a few sentences, which people are shown when they play."""
    rules: Rules
    """The `NamedTuple` that the game's kernels are given."""
    state_size: int
    """The number of `int64`s in a state."""
    max_moves: int
    """A number of moves that no game exceeds."""
    observation_high: np.ndarray
    """The highest value of each entry of an observation, as `int8` (rows, columns, planes). The
    lowest is 0."""
    symmetries: int = 1
    """The number of symmetries that `contract.transform` knows, counting the identity."""
    features: PatternFeatures | MoveKindFeatures | None = None
    """The layout of `contract.features`, if the game has that."""
    board_features: MoveKindFeatures | None = None
    """The layout of `contract.board_features`, which `board_kinds` networks read."""
    afterstate_numbers: int = 0
    """How many numbers `contract.afterstate` writes. `afterstates` networks need it, along with
    `board_features`."""
    colour_planes: tuple[tuple[int, ...], ...] | None = None
    """The observation planes that come in sets of one for each colour, with the set for face-up
    pieces first. `colour_sets` networks need it. They suit a game whose colours are alike, and
    in which an action is `cells * colour + cell`."""
    has_advice: bool = False
    """Whether the game has `contract.advice`."""
    has_points: bool = False
    """Whether totals are points gathered along the way, rather than just marking the winner."""
    shows_final_mask: bool = False
    """Whether `env()` still shows the otherwise legal moves once the game is over."""
    flattens_mask_first: bool = False
    """Whether the mask comes before the board in the observation space of `env()`."""
    move_separator: str = " "
    """The text that stands between written moves."""
    options: tuple[str, ...] = ()
    """The constructor's keyword arguments, each of which is also an attribute."""

    @property
    def seats(self) -> int:
        """The number of players."""
        return self.rules.seats

    @property
    def sides(self) -> int:
        """The number of competing sides. Partners share a side."""
        return self.rules.sides

    @property
    def actions(self) -> int:
        """The number of moves that there are, legal or not."""
        return self.rules.actions

    @property
    def observation_shape(self) -> tuple[int, ...]:
        """The shape of one observation: (rows, columns, planes)."""
        return self.observation_high.shape

    @abstractmethod
    def format_move(self, action: int) -> str:
        """Return one move in the written notation."""

    @abstractmethod
    def parse_move(self, text: str) -> int:
        """Return the action for one written move, or raise `ValueError` if the text is not one."""

    @abstractmethod
    def draw_text(self, state: np.ndarray) -> str:
        """Return the position as lines of plain text, without saying whose turn it is."""

    def draw_picture(self, scene: Scene) -> np.ndarray:
        """Return a picture as `uint8` (height, width, 3), of the same size every time."""
        return draw_lines(f"{self.draw_text(scene.state)}\n{scene.status}")

    def lay_out(self, scene: Scene) -> Tabletop | None:
        """Describe the board for the terminal and the browser, or return None.

        This is optional. With it, the terminal's board is coloured, and the browser has one.
        """
        return None

    def with_options(self, **changes: Any) -> "Game":
        """Return this game with some of its `options` changed."""
        if not changes:
            return self
        current = {name: getattr(self, name) for name in self.options}
        return type(self)(**(current | changes))

    def seat_name(self, seat: int) -> str:
        """Return what pictures and text call a seat."""
        return f"player_{seat}"

    def explain_illegal(self, state: np.ndarray, action: int) -> str:
        """Return the rule that an illegal move breaks."""
        return "the rules do not allow it here"

    def split_moves(self, text: str) -> list[str]:
        """Split a series of written moves into single ones."""
        return text.replace(",", " ").split()

    def parse_moves(self, text: str) -> list[int]:
        """Return the actions for a series of written moves, whether or not they are legal."""
        if not isinstance(text, str):
            raise ValueError(f"moves must be a string in the written notation, not {text!r}")
        actions = []
        for number, move in enumerate(self.split_moves(text), start=1):
            try:
                actions.append(self.parse_move(move))
            except ValueError as error:
                raise ValueError(f"move {number}: {error}") from None
        return actions

    def format_moves(self, actions: Iterable[int]) -> str:
        """Return a series of actions in the written notation."""
        return self.move_separator.join(map(self.format_move, actions))

    def info(self, states: np.ndarray) -> dict[str, np.ndarray]:
        """Return fresh arrays for an environment's `info`, with the same keys and shapes each time.

        `states` is one state or a stack of them, and the arrays are stacked likewise.
        """
        return {}

    def __repr__(self) -> str:
        return f"<Game {self.name}>"


def check_definition(game: Game) -> Game:
    """Return `game`, once it is known to have all that compiled code takes on trust."""
    _check_sizes(game)
    _check_functions(game)
    return game


def _check_sizes(game: Game) -> None:
    class_name = type(game).__name__
    for name in ("name", "rules", "state_size", "max_moves", "observation_high"):
        if not hasattr(game, name):
            raise ValueError(f"{class_name} needs the attribute {name}")
    if not {"seats", "sides", "actions"} <= set(getattr(game.rules, "_fields", ())):
        raise ValueError(f"{class_name}.rules must be a NamedTuple with seats, sides and actions")

    for name, (lowest, highest) in _LIMITS.items():
        check_integer(f"{class_name}.{name}", getattr(game, name), lowest, highest)
    if game.seats % game.sides:
        raise ValueError(f"{class_name}.rules: seats must be a multiple of sides")

    high = game.observation_high
    is_int8 = isinstance(high, np.ndarray) and high.dtype == np.int8
    if not (is_int8 and high.ndim == 3 and high.size):
        raise ValueError(f"{class_name}.observation_high must be int8 (rows, columns, planes)")


def _check_functions(game: Game) -> None:
    """Check that the game has the essential kernels, and those that its attributes promise."""
    rules_class = type(game.rules)
    implemented = IMPLEMENTATIONS[rules_class]

    needed: list[str] = [*ESSENTIAL]
    if game.has_advice:
        needed.append("advice")
    if game.features:
        needed.append("features")
    if game.board_features and "features" not in implemented:
        needed.append("board_features")
    if game.afterstate_numbers:
        needed.append("afterstate")

    for name in needed:
        if name not in implemented:
            decorator = f"@implements(contract.{name}, {rules_class.__qualname__})"
            raise ValueError(f"{type(game).__name__} has no {name}: write one under {decorator}")
