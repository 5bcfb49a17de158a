"""A game of your own: connect-N, on a board of any size and for two to four players.

    python -m examples.connect_n [MINUTES]

That checks the game, trains a network on it and rates the result. Every command takes it too:

    fourfold check python:examples.connect_n:three_players
    fourfold train python:examples.connect_n:three_players minutes=2 --out runs/three
    fourfold play python:examples.connect_n:three_players --against runs/three@200 --web

After two minutes on two cores, the network has an Elo rating of 272 without search, and of 489 with
64 simulations. On that scale random has 0, minimax:3 has 339 and mcts:200 has 475.
"""

import sys
from typing import NamedTuple

import numpy as np

from fourfold.envs import Game, Scene, check_game, contract
from fourfold.envs.contract import FIRST_OWN_FIELD, OVER, PLAYER, State, implements
from fourfold.envs.jit import inline
from fourfold.envs.tabletop import Cell, Piece, Seat, Tabletop, cells_in_a_line
from fourfold.training import load_config, tournament, train

# A state is a vector of integers:
#
#     | PLAYER | OVER | WINNER | cell 0 | cell 1 | ...
#
# The cells go by rows from the top left. With four columns:
#
#      0  1  2  3
#      4  5  6  7
#      8  9 10 11
#
# A cell holds a token, which is its owner's seat plus 1, or NOBODY. So does WINNER.
WINNER = FIRST_OWN_FIELD
CELLS = WINNER + 1
NOBODY = 0
OUTSIDE = -1  # What `token_at` finds beyond the edge.

PIECES = (
    Piece("red", "X", "#e04a3f", "cross"),
    Piece("yellow", "O", "#f6c431", "ring"),
    Piece("green", "A", "#4cb85c", "triangle"),
    Piece("white", "H", "#eeeeee", "square"),
)


class Rules(NamedTuple):
    """The options that every kernel is given. Each game needs a class of its own."""

    seats: int
    sides: int
    actions: int  # There is one for each column.
    rows: int
    length: int  # How many tokens in a line win.


@inline
def token_at(rules: Rules, state: State, row: int, column: int) -> int:
    """Return the token on a cell, `NOBODY` if it is free, or `OUTSIDE` if there is no such cell."""
    is_inside = 0 <= row < rules.rows and 0 <= column < rules.actions
    return state[CELLS + row * rules.actions + column] if is_inside else OUTSIDE


@inline
def is_full(rules: Rules, state: State) -> bool:
    """Return whether every cell of the top row holds a token."""
    return state[CELLS : CELLS + rules.actions].all()


@inline
def landing_row(rules: Rules, state: State, column: int) -> int:
    """Return the row of a column's lowest free cell, or -1 if the column is full."""
    row = -1
    while token_at(rules, state, row + 1, column) == NOBODY:
        row += 1
    return row


@inline
def run_length(rules: Rules, state: State, row: int, column: int, down: int, across: int) -> int:
    """Return how many of the mover's tokens follow a cell, without a gap, in one direction."""
    token = state[PLAYER] + 1
    steps = 1
    while token_at(rules, state, row + steps * down, column + steps * across) == token:
        steps += 1
    return steps - 1


@inline
def longest_line(rules: Rules, state: State, column: int) -> int:
    """Return the length of the longest line that the mover would make by playing in a column."""
    row = landing_row(rules, state, column)
    longest = 1
    for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
        ahead = run_length(rules, state, row, column, down, across)
        behind = run_length(rules, state, row, column, -down, -across)
        longest = max(longest, ahead + 1 + behind)
    return longest


@implements(contract.start, Rules)
def start(rules: Rules, state: State, first_player: int) -> None:
    """Overwrite `state` with the empty board."""
    state[:] = 0
    state[PLAYER] = first_player


@implements(contract.legal_bits, Rules)
def legal_bits(rules: Rules, state: State, word: int) -> int:
    """Return a bit for each column that is not full. Word 0 has the first 64 columns."""
    bits = 0
    for column in range(64 * word, min(64 * word + 64, rules.actions)):
        if state[CELLS + column] == NOBODY:
            bits |= 1 << (column % 64)
    return bits


@implements(contract.forcing_bits, Rules)
def forcing_bits(rules: Rules, state: State, word: int) -> int:
    """Return a bit for each column in which the mover wins at once."""
    bits = 0
    for column in range(64 * word, min(64 * word + 64, rules.actions)):
        if state[CELLS + column] == NOBODY and longest_line(rules, state, column) >= rules.length:
            bits |= 1 << (column % 64)
    return bits


@implements(contract.play, Rules)
def play(rules: Rules, state: State, action: int) -> None:
    """Drop the mover's token into a column, and pass the turn on."""
    token = state[PLAYER] + 1
    if longest_line(rules, state, action) >= rules.length:
        state[WINNER] = token
    row = landing_row(rules, state, action)
    state[CELLS + row * rules.actions + action] = token

    state[OVER] = state[WINNER] != NOBODY or is_full(rules, state)
    state[PLAYER] = (state[PLAYER] + 1) % rules.seats


@implements(contract.total, Rules)
def total(rules: Rules, state: State, seat: int) -> int:
    """Return 1 for the winner, and 0 for everyone else."""
    return int(state[WINNER] == seat + 1)


@implements(contract.observe, Rules)
def observe(rules: Rules, state: State, seat: int, observation: np.ndarray) -> None:
    """Write (rows, columns, seats), flattened: a plane of tokens for each seat, from `seat` on."""
    observation[:] = 0
    for cell, token in enumerate(state[CELLS:]):
        if token != NOBODY:
            plane = (token - 1 - seat) % rules.seats
            observation[cell * rules.seats + plane] = 1


@implements(contract.restore, Rules)
def restore(rules: Rules, observation: np.ndarray, state: State) -> bool:
    """Read the tokens back from the mover's observation, and return whether a move is left."""
    start(rules, state, 0)
    for index in range(len(observation)):
        if observation[index]:
            cell, plane = divmod(index, rules.seats)
            state[CELLS + cell] = plane + 1
    return not is_full(rules, state)


@implements(contract.transform_action, Rules)
def transform_action(rules: Rules, action: int, symmetry: int) -> int:
    """Return the same column, or under symmetry 1 its mirror image."""
    return rules.actions - 1 - action if symmetry else action


@implements(contract.transform, Rules)
def transform(rules: Rules, state: State, symmetry: int, image: State) -> None:
    """Copy a state. Symmetry 1 flips it from left to right."""
    for field in range(CELLS):
        image[field] = state[field]
    for row, column in np.ndindex(rules.rows, rules.actions):
        new_column = transform_action(rules, column, symmetry)
        image[CELLS + row * rules.actions + new_column] = token_at(rules, state, row, column)


@implements(contract.heuristic, Rules)
def heuristic(rules: Rules, state: State, seat: int) -> int:
    """Return 0 for every position, so that minimax sees only wins and losses."""
    return 0


@implements(contract.move_priority, Rules)
def move_priority(rules: Rules, state: State, action: int) -> int:
    """Have searches try the moves that make the longest lines first."""
    return longest_line(rules, state, action)


class ConnectN(Game):
    """The Python half of the game: its sizes, its notation, and how it is shown."""

    env_name = "connect_n_v0"
    symmetries = 2
    options = ("rows", "columns", "length", "players")

    def __init__(self, rows: int = 7, columns: int = 9, length: int = 5, players: int = 2) -> None:
        self.rows = rows
        self.columns = columns
        self.length = length
        self.players = players

        self.name = f"connect_{length}:{rows}x{columns}_for_{players}"
        self.title = f"Connect {length}"
        self.brief_rules = (f"Drop tokens in turn. The first to line up {length} wins.",)
        self.rules = Rules(seats=players, sides=players, actions=columns, rows=rows, length=length)
        self.state_size = CELLS + rows * columns
        self.max_moves = rows * columns
        self.observation_high = np.ones((rows, columns, players), np.int8)

    def format_move(self, action: int) -> str:
        """Return the number of the move's column, counted from 1."""
        return str(action + 1)

    def parse_move(self, text: str) -> int:
        """Return the action for a column's number."""
        if not (text.isdecimal() and 1 <= int(text) <= self.columns):
            raise ValueError(f"{text!r} is not a column from 1 to {self.columns}")
        return int(text) - 1

    def explain_illegal(self, state: np.ndarray, action: int) -> str:
        """Say that the column is full, which is the only way for a move to be illegal."""
        return f"column {action + 1} is full"

    def draw_text(self, state: np.ndarray) -> str:
        """Return the board as rows of letters, with a dot for a free cell."""
        letters = np.array([".", *(piece.letter for piece in PIECES)])
        tokens = state[CELLS:].reshape(self.rows, self.columns)
        return "\n".join(" ".join(row) for row in letters[tokens])

    def lay_out(self, scene: Scene) -> Tabletop:
        """Describe the board for the terminal and the browser."""
        tokens = scene.state[CELLS:].tolist()
        earlier_tokens = scene.before[CELLS:].tolist()
        pieces = [None if token == NOBODY else token - 1 for token in tokens]
        winning = cells_in_a_line(pieces, self.columns, self.length)

        cells = []
        landings = {}
        for index, piece in enumerate(pieces):
            row, column = divmod(index, self.columns)
            cell = Cell(
                name=f"column {column + 1}, row {self.rows - row}",
                piece=piece,
                face_down=False,
                is_last=tokens[index] != earlier_tokens[index],
                is_marked=index in winning,
                actions=(column,),
            )
            cells.append(cell)
            if piece is None:
                landings[column] = index  # The lowest free cell comes last, and so it stays.

        return Tabletop(
            column_labels=tuple(self.format_move(column) for column in range(self.columns)),
            row_labels=(),
            pieces=PIECES[: self.seats],
            cells=cells,
            landings=landings,
            seats=[Seat(piece=seat) for seat in range(self.seats)],
        )


def three_players() -> ConnectN:
    """Return four in a row for three players, on a board of 6 rows and 8 columns."""
    return ConnectN(rows=6, columns=8, length=4, players=3)


if __name__ == "__main__":
    game = "python:examples.connect_n:three_players"
    minutes = float(sys.argv[1]) if len(sys.argv) > 1 else 2

    check_game(game)
    run = train(load_config(game, {"minutes": minutes}))
    result = tournament([run, f"{run}@64", "minimax:3", "mcts:200"], game, games=60)
    for rating in result.ratings:
        print(f"{rating.elo:5.0f}  {rating.agent}")
