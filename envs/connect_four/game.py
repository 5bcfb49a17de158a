"""Connect Four's sizes, notation and text."""

import numpy as np

from ..canvas import Scene
from ..game import Game
from ..tabletop import Tabletop
from . import heuristics  # noqa: F401  (It implements part of the contract.)
from .features import LAYOUT
from .picture import draw_scene
from .rules import CELLS, COLUMNS, ROWS, STATE_SIZE, TOKENS, UP, ConnectFourRules
from .tabletop import PIECES, RULES, lay_out

DIGITS = "1234567"
SYMBOLS = [piece.letter for piece in PIECES]


class ConnectFour(Game):
    name = "connect_four"
    title = "Connect Four"
    brief_rules = RULES
    env_name = "connect_four_v0"
    rules = ConnectFourRules()
    state_size = STATE_SIZE
    max_moves = CELLS
    observation_high = np.ones((ROWS, COLUMNS, 2), np.int8)
    symmetries = 2
    features = LAYOUT
    has_advice = True
    flattens_mask_first = shows_final_mask = True  # As PettingZoo's connect_four_v3 does.
    move_separator = ""

    def format_move(self, action: int) -> str:
        return DIGITS[action]

    def parse_move(self, text: str) -> int:
        if len(text) != 1 or text not in DIGITS:
            raise ValueError(f"{text!r} is not a column from 1 to 7")
        return DIGITS.index(text)

    def split_moves(self, text: str) -> list[str]:
        return list("".join(super().split_moves(text)))

    def explain_illegal(self, state: np.ndarray, action: int) -> str:
        return f"column {DIGITS[action]} is full"

    def draw_text(self, state: np.ndarray) -> str:
        def symbol(bit: int) -> str:
            return next((SYMBOLS[seat] for seat in (0, 1) if state[TOKENS + seat] >> bit & 1), ".")

        rows = [
            " ".join(symbol(UP * height + column) for column in range(COLUMNS))
            for height in reversed(range(ROWS))
        ]
        return "\n".join([*rows, " ".join(DIGITS)])

    def draw_picture(self, scene: Scene) -> np.ndarray:
        return draw_scene(scene)

    def lay_out(self, scene: Scene) -> Tabletop:
        return lay_out(scene)

    def seat_name(self, seat: int) -> str:
        return f"player_{seat} ({SYMBOLS[seat]})"
