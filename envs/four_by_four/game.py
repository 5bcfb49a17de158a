"""4 par 4's modes, sizes, notation and text."""

import re

import numpy as np

from ...core.checks import check_choice, check_flag
from ..canvas import Scene
from ..contract import PLAYER
from ..game import Game
from ..tabletop import Tabletop
from .afterstates import count_numbers
from .board import CELLS, COLOURS, COLUMN_LETTERS, SIZE
from .features import board_layout, layout
from .observation import PAWN_PLANES, SEAT_PLANES, SYMMETRIES
from .picture import draw_scene
from .rules import (
    FACE_DOWN,
    FACE_UP,
    PAWNS_OF_A_COLOUR,
    POINTS,
    STATE_SIZE,
    FourByFourRules,
    reserve,
    total,
)
from .tabletop import PIECES, brief_rules, cell_name, lay_out

# For each mode: seats, sides, and how many places on sits the seat whose points count too.
MODES = {
    "duel": (2, 2, 0),
    "good_neighbour": (3, 3, 1),
    "teams": (4, 2, 2),
    "free_for_all_3": (3, 3, 0),
    "free_for_all_4": (4, 4, 0),
}

COLOUR_NAMES = tuple(piece.name for piece in PIECES)
COLOUR_LETTERS = "".join(piece.letter for piece in PIECES)


class FourByFour(Game):
    title = "4 par 4"
    env_name = "four_by_four_v0"
    state_size = STATE_SIZE
    max_moves = 64
    symmetries = SYMMETRIES
    has_advice = True
    has_points = True
    options = ("mode", "one_point_per_move")

    def __init__(self, mode: str = "duel", one_point_per_move: bool = False) -> None:
        self.mode = check_choice("mode", mode, MODES)
        self.one_point_per_move = one_point = check_flag("one_point_per_move", one_point_per_move)
        self.name = f"four_by_four:{self.mode}{'+one_point_per_move' if one_point else ''}"
        self.rules = self._rules = FourByFourRules(*MODES[self.mode], int(one_point))
        self.features, self.board_features = layout(self.seats), board_layout(self.seats)
        self.afterstate_numbers = count_numbers(self.seats)
        firsts = (0, COLOURS, *(PAWN_PLANES + SEAT_PLANES * seat for seat in range(self.seats)))
        self.colour_planes = tuple(tuple(range(first, first + COLOURS)) for first in firsts)
        self.brief_rules = brief_rules(self._rules)
        seat_planes = [PAWNS_OF_A_COLOUR] * COLOURS + [PAWNS_OF_A_COLOUR * COLOURS, 1]
        planes = np.array([1] * 2 * COLOURS + seat_planes * self.seats, np.int8)
        self.observation_high = np.tile(planes, (SIZE, SIZE, 1))

    def format_move(self, action: int) -> str:
        return COLOUR_LETTERS[action // CELLS] + cell_name(action % CELLS)

    def parse_move(self, text: str) -> int:
        if not re.fullmatch("[rgby][a-h][1-8]", move := text.lower()):
            raise ValueError(
                f"{text!r} is not a move: write a colour (R, G, B or Y), a column (a to h) and a "
                "row (1 to 8), as in Ra1"
            )
        colour, column = COLOUR_LETTERS.index(move[0].upper()), COLUMN_LETTERS.index(move[1])
        return CELLS * colour + SIZE * (int(move[2]) - 1) + column

    def explain_illegal(self, state: np.ndarray, action: int) -> str:
        colour, cell = divmod(action, CELLS)
        if not reserve(state, state[PLAYER], colour):
            return f"player_{state[PLAYER]} has no {COLOUR_NAMES[colour]} pawn left"
        for other in range(CELLS):
            distance = abs(other // SIZE - cell // SIZE) + abs(other % SIZE - cell % SIZE)
            if distance == 1 and state[FACE_UP + colour] >> other & 1:
                return f"{cell_name(other)} next door is {COLOUR_NAMES[colour]}"
        return f"{cell_name(cell)} is occupied, and a pawn may cover another only if it scores"

    def info(self, states: np.ndarray) -> dict[str, np.ndarray]:
        # Plain integers add up quicker than NumPy's.
        fields, seats = states.T if states.ndim > 1 else states.tolist(), self._rules.seats
        totals = np.array([total(self._rules, fields, seat) for seat in range(seats)])
        return {"scores": states[..., POINTS : POINTS + seats].copy(), "totals": totals.T}

    def draw_picture(self, scene: Scene) -> np.ndarray:
        return draw_scene(self._rules, scene)

    def lay_out(self, scene: Scene) -> Tabletop:
        return lay_out(self._rules, scene)

    def draw_text(self, state: np.ndarray) -> str:
        """Face-up pawns are capitals, and face-down pawns small letters."""
        symbols = ["."] * CELLS
        for colour, letter in enumerate(COLOUR_LETTERS):
            for cell in range(CELLS):
                if state[FACE_UP + colour] >> cell & 1:
                    symbols[cell] = letter
                elif state[FACE_DOWN + colour] >> cell & 1:
                    symbols[cell] = letter.lower()
        lines = ["  " + " ".join(COLUMN_LETTERS)]
        for row in range(SIZE):
            lines.append(f"{row + 1} " + " ".join(symbols[SIZE * row : SIZE * (row + 1)]))
        names = [self.seat_name(seat) for seat in range(self.seats)]
        for seat, name in enumerate(names):
            held = " ".join(
                f"{letter}{reserve(state, seat, colour)}"
                for colour, letter in enumerate(COLOUR_LETTERS)
            )
            line = f"{name}  {held}  points {state[POINTS + seat]}"
            if self._rules.ally:
                ally = names[(seat + self._rules.ally) % self.seats]
                line += f"  total {total(self._rules, state, seat)} with {ally}"
            lines.append(line)
        return "\n".join(lines)
