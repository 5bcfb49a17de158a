"""Connect Four's sizes, notation and text."""

import numpy as np

from ..canvas import Scene
from ..game import Game
from ..tabletop import Tabletop
from . import heuristics  # noqa: F401  (It implements part of the contract.)
from .features import LAYOUT
from .picture import draw_scene
from .rules import CELLS, COLUMNS, ROWS, STATE_SIZE, ConnectFourRules
from .tabletop import BRIEF_RULES, COLUMN_DIGITS, PIECES, lay_out, owners_of_cells


class ConnectFour(Game):
    """Connect Four, on the standard board. A move is written as its column, from 1 to 7."""

    name = "connect_four"
    title = "Connect Four"
    brief_rules = BRIEF_RULES
    env_name = "connect_four_v0"
    rules = ConnectFourRules()
    state_size = STATE_SIZE
    max_moves = CELLS
    observation_high = np.ones((ROWS, COLUMNS, 2), np.int8)
    symmetries = 2
    features = LAYOUT
    has_advice = True
    move_separator = ""
    # These two follow PettingZoo's connect_four_v3.
    flattens_mask_first = True
    shows_final_mask = True

    def format_move(self, action: int) -> str:
        """Return the digit of the move's column."""
        return COLUMN_DIGITS[action]

    def parse_move(self, text: str) -> int:
        """Return the action for a digit from 1 to 7."""
        if text not in COLUMN_DIGITS:
            raise ValueError(f"{text!r} is not a column from 1 to 7")
        return COLUMN_DIGITS.index(text)

    def split_moves(self, text: str) -> list[str]:
        """Split written moves into their digits, which need nothing between them."""
        return list("".join(super().split_moves(text)))

    def explain_illegal(self, state: np.ndarray, action: int) -> str:
        """Say that the column is full, which is the only way for a move to be illegal."""
        return f"column {COLUMN_DIGITS[action]} is full"

    def draw_text(self, state: np.ndarray) -> str:
        """Return the board as rows of X, O and dots, above the columns' digits."""
        letters = ["." if seat is None else PIECES[seat].letter for seat in owners_of_cells(state)]
        rows = [letters[first : first + COLUMNS] for first in range(0, CELLS, COLUMNS)]
        return "\n".join(" ".join(row) for row in [*rows, COLUMN_DIGITS])

    def draw_picture(self, scene: Scene) -> np.ndarray:
        """Return a picture that marks the last move and any winning line."""
        return draw_scene(scene)

    def lay_out(self, scene: Scene) -> Tabletop:
        """Describe the board for the terminal and the browser."""
        return lay_out(scene)

    def seat_name(self, seat: int) -> str:
        """Return a seat's name with the letter of its tokens, as in `player_0 (X)`."""
        return f"player_{seat} ({PIECES[seat].letter})"
