"""4 par 4's modes, sizes, notation and text."""

import re
from typing import NamedTuple

import numpy as np

from ...core.checks import check_choice, check_flag
from ..canvas import Scene
from ..contract import PLAYER
from ..game import Game
from ..tabletop import Tabletop
from .afterstates import count_numbers
from .board import CELLS, COLUMN_LETTERS, SIZE
from .board_features import board_layout
from .features import layout
from .observation import SYMMETRIES, colour_planes, highest_observation
from .picture import draw_scene
from .rules import FACE_UP, POINTS, STATE_SIZE, FourByFourRules, reserve, seat_after, total
from .tabletop import PIECES, brief_rules, cell_name, lay_out, pawn_on


class Mode(NamedTuple):
    """How many play, and whose points count together."""

    seats: int
    sides: int
    ally: int  # A total includes the points of the seat this many places on; 0 for none.


MODES = {
    "duel": Mode(seats=2, sides=2, ally=0),
    "good_neighbour": Mode(seats=3, sides=3, ally=1),
    "teams": Mode(seats=4, sides=2, ally=2),
    "free_for_all_3": Mode(seats=3, sides=3, ally=0),
    "free_for_all_4": Mode(seats=4, sides=4, ally=0),
}

COLOUR_LETTERS = "".join(piece.letter for piece in PIECES)


class FourByFour(Game):
    """4 par 4, in one of its modes. A move is written as a colour and a cell, as in `Ra1`.

    Args:
        mode: One of `MODES`.
        one_point_per_move: Whether a move that completes several groups still scores only 1.
    """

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
        self.one_point_per_move = check_flag("one_point_per_move", one_point_per_move)
        suffix = "+one_point_per_move" if self.one_point_per_move else ""
        self.name = f"four_by_four:{self.mode}{suffix}"

        # `_rules` is the same object, under a type that shows this game's own fields.
        self._rules = FourByFourRules(*MODES[self.mode], int(self.one_point_per_move))
        self.rules = self._rules
        self.brief_rules = brief_rules(self._rules)

        self.observation_high = highest_observation(self.seats)
        self.colour_planes = colour_planes(self.seats)
        self.features = layout(self.seats)
        self.board_features = board_layout(self.seats)
        self.afterstate_numbers = count_numbers(self.seats)

    def format_move(self, action: int) -> str:
        """Return the letter of the move's colour, and then the name of its cell."""
        colour, cell = divmod(action, CELLS)
        return COLOUR_LETTERS[colour] + cell_name(cell)

    def parse_move(self, text: str) -> int:
        """Return the action for a move such as `Ra1`, in capitals or not."""
        move = text.lower()
        if not re.fullmatch("[rgby][a-h][1-8]", move):
            raise ValueError(
                f"{text!r} is not a move: write a colour (R, G, B or Y), a column (a to h) and a "
                "row (1 to 8), as in Ra1"
            )
        colour = COLOUR_LETTERS.index(move[0].upper())
        column = COLUMN_LETTERS.index(move[1])
        row = int(move[2]) - 1
        return CELLS * colour + SIZE * row + column

    def explain_illegal(self, state: np.ndarray, action: int) -> str:
        """Say that the colour has run out, that a neighbour has it, or that the cell is taken."""
        colour, cell = divmod(action, CELLS)
        colour_name = PIECES[colour].name
        if not reserve(state, state[PLAYER], colour):
            return f"{self.seat_name(state[PLAYER])} has no {colour_name} pawn left"
        for other in range(CELLS):
            distance = abs(other // SIZE - cell // SIZE) + abs(other % SIZE - cell % SIZE)
            if distance == 1 and (state[FACE_UP + colour] >> other) & 1:
                return f"{cell_name(other)} next door is {colour_name}"
        return f"{cell_name(cell)} is occupied, and a pawn may cover another only if it scores"

    def info(self, states: np.ndarray) -> dict[str, np.ndarray]:
        """Return each seat's own points as `scores`, and its total as `totals`."""
        seats = self._rules.seats
        # For a single state, plain integers add up more quickly than NumPy's.
        fields = states.T if states.ndim > 1 else states.tolist()
        totals = np.array([total(self._rules, fields, seat) for seat in range(seats)])
        return {"scores": states[..., POINTS : POINTS + seats].copy(), "totals": totals.T}

    def draw_picture(self, scene: Scene) -> np.ndarray:
        """Return a picture of the board, with a card for each seat."""
        return draw_scene(self._rules, scene)

    def lay_out(self, scene: Scene) -> Tabletop:
        """Describe the board for the terminal and the browser."""
        return lay_out(self._rules, scene)

    def draw_text(self, state: np.ndarray) -> str:
        """Return the board, with face-up pawns in capitals, and then a line for each seat."""
        lines = ["  " + " ".join(COLUMN_LETTERS)]
        for row in range(SIZE):
            letters = [_letter_on(state, SIZE * row + column) for column in range(SIZE)]
            lines.append(f"{row + 1} " + " ".join(letters))
        lines += [self._describe_seat(state, seat) for seat in range(self.seats)]
        return "\n".join(lines)

    def _describe_seat(self, state: np.ndarray, seat: int) -> str:
        """Return a line with a seat's reserve, its points, and its total if that can differ."""
        held = " ".join(
            f"{letter}{reserve(state, seat, colour)}"
            for colour, letter in enumerate(COLOUR_LETTERS)
        )
        line = f"{self.seat_name(seat)}  {held}  points {state[POINTS + seat]}"
        if self._rules.ally:
            ally = seat_after(self._rules, seat, self._rules.ally)
            line += f"  total {total(self._rules, state, seat)} with {self.seat_name(ally)}"
        return line


def _letter_on(state: np.ndarray, cell: int) -> str:
    colour, is_face_down = pawn_on(state, cell)
    if colour is None:
        return "."
    return COLOUR_LETTERS[colour].lower() if is_face_down else COLOUR_LETTERS[colour]
