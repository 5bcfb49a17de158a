"""A game of your own: connect-N, on a board of any size and for two to four players.

python -m examples.connect_n [MINUTES]

That checks it, trains on it and rates the result. Every command takes it too:

fourfold check python:examples.connect_n:three_players
fourfold train python:examples.connect_n:three_players minutes=2 --out runs/three
fourfold play python:examples.connect_n:three_players --against runs/three@200 --web

After two minutes on two cores, the network is rated 272 alone and 489 with 64 simulations, where
random has 0, minimax:3 339 and mcts:200 475.
"""

import sys
from typing import NamedTuple

import numpy as np

from fourfold.envs import Game, Scene, check_game, contract
from fourfold.envs.contract import FIRST_OWN_FIELD, OVER, PLAYER, State, implements
from fourfold.envs.jit import inline
from fourfold.envs.tabletop import Cell, Piece, Seat, Tabletop, cells_in_a_line
from fourfold.training import load_config, tournament, train

# The fields of a state. A cell holds its token's seat plus 1, and cells go by rows from the top.
WINNER = FIRST_OWN_FIELD  # Likewise a seat plus 1.
CELLS = WINNER + 1
NOBODY = 0

PIECES = (
    Piece("red", "X", "#e04a3f", "cross"),
    Piece("yellow", "O", "#f6c431", "ring"),
    Piece("green", "A", "#4cb85c", "triangle"),
    Piece("white", "H", "#eeeeee", "square"),
)


class Rules(NamedTuple):
    seats: int
    sides: int
    actions: int  # One for each column.
    rows: int
    length: int


@inline
def token_at(rules: Rules, state: State, row: int, column: int) -> int:
    is_inside = 0 <= row < rules.rows and 0 <= column < rules.actions
    return state[CELLS + row * rules.actions + column] if is_inside else -1


@inline
def landing_row(rules: Rules, state: State, column: int) -> int:
    """-1 in a full column."""
    row = -1
    while token_at(rules, state, row + 1, column) == NOBODY:
        row += 1
    return row


@inline
def longest_line(rules: Rules, state: State, column: int) -> int:
    """That the mover would make by playing in a column."""
    row, longest = landing_row(rules, state, column), 1
    for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
        count = 1
        for way in (1, -1):
            step = way
            while (
                token_at(rules, state, row + step * down, column + step * across)
                == state[PLAYER] + 1
            ):
                count, step = count + 1, step + way
        longest = max(longest, count)
    return longest


@implements(contract.start, Rules)
def start(rules: Rules, state: State, first_player: int) -> None:
    state[:] = 0
    state[PLAYER] = first_player


@implements(contract.legal_bits, Rules)
def legal_bits(rules: Rules, state: State, word: int) -> int:
    bits = 0
    for column in range(64 * word, min(64 * word + 64, rules.actions)):
        bits |= int(state[CELLS + column] == NOBODY) << column % 64
    return bits


@implements(contract.forcing_bits, Rules)
def forcing_bits(rules: Rules, state: State, word: int) -> int:
    bits = 0
    for column in range(64 * word, min(64 * word + 64, rules.actions)):
        if state[CELLS + column] == NOBODY and longest_line(rules, state, column) >= rules.length:
            bits |= 1 << column % 64
    return bits


@implements(contract.play, Rules)
def play(rules: Rules, state: State, action: int) -> None:
    if longest_line(rules, state, action) >= rules.length:
        state[WINNER] = state[PLAYER] + 1
    state[CELLS + landing_row(rules, state, action) * rules.actions + action] = state[PLAYER] + 1
    state[OVER] = state[WINNER] != NOBODY or state[CELLS : CELLS + rules.actions].all()
    state[PLAYER] = (state[PLAYER] + 1) % rules.seats


@implements(contract.total, Rules)
def total(rules: Rules, state: State, seat: int) -> int:
    return int(state[WINNER] == seat + 1)


@implements(contract.observe, Rules)
def observe(rules: Rules, state: State, seat: int, observation: np.ndarray) -> None:
    """A plane for each seat's tokens, the observer's first."""
    observation[:] = 0
    for cell, token in enumerate(state[CELLS:]):
        if token != NOBODY:
            observation[cell * rules.seats + (token - 1 - seat) % rules.seats] = 1


@implements(contract.restore, Rules)
def restore(rules: Rules, observation: np.ndarray, state: State) -> bool:
    start(rules, state, 0)
    for index in range(len(observation)):
        if observation[index]:
            state[CELLS + index // rules.seats] = index % rules.seats + 1
    return not state[CELLS : CELLS + rules.actions].all()


@implements(contract.transform_action, Rules)
def transform_action(rules: Rules, action: int, symmetry: int) -> int:
    return rules.actions - 1 - action if symmetry else action


@implements(contract.transform, Rules)
def transform(rules: Rules, state: State, symmetry: int, image: State) -> None:
    image[PLAYER], image[OVER], image[WINNER] = state[PLAYER], state[OVER], state[WINNER]
    for row, column in np.ndindex(rules.rows, rules.actions):
        mirrored = transform_action(rules, column, symmetry)
        image[CELLS + row * rules.actions + mirrored] = token_at(rules, state, row, column)


@implements(contract.heuristic, Rules)
def heuristic(rules: Rules, state: State, seat: int) -> int:
    return 0  # So minimax sees only wins and losses.


@implements(contract.move_priority, Rules)
def move_priority(rules: Rules, state: State, action: int) -> int:
    return longest_line(rules, state, action)


class ConnectN(Game):
    env_name = "connect_n_v0"
    symmetries = 2
    options = ("rows", "columns", "length", "players")

    def __init__(self, rows: int = 7, columns: int = 9, length: int = 5, players: int = 2) -> None:
        self.rows, self.columns, self.length, self.players = rows, columns, length, players
        self.name = f"connect_{length}:{rows}x{columns}_for_{players}"
        self.title = f"Connect {length}"
        self.brief_rules = (f"Drop tokens in turn. The first to line up {length} wins.",)
        self.rules = Rules(players, players, columns, rows, length)
        self.state_size, self.max_moves = CELLS + rows * columns, rows * columns
        self.observation_high = np.ones((rows, columns, players), np.int8)

    def format_move(self, action: int) -> str:
        return str(action + 1)

    def parse_move(self, text: str) -> int:
        if not (text.isdecimal() and 1 <= int(text) <= self.columns):
            raise ValueError(f"{text!r} is not a column from 1 to {self.columns}")
        return int(text) - 1

    def explain_illegal(self, state: np.ndarray, action: int) -> str:
        return f"column {action + 1} is full"

    def draw_text(self, state: np.ndarray) -> str:
        letters = np.array([".", *(piece.letter for piece in PIECES)])
        return "\n".join(map(" ".join, letters[state[CELLS:].reshape(self.rows, -1)]))

    def lay_out(self, scene: Scene) -> Tabletop:
        """The board for the terminal and the browser."""
        pieces = [token - 1 if token else None for token in scene.state[CELLS:].tolist()]
        winning = cells_in_a_line(pieces, self.columns, self.length)
        is_last = (scene.state != scene.before)[CELLS:].tolist()
        cells, landings = [], {}
        for cell, piece in enumerate(pieces):
            row, column = divmod(cell, self.columns)
            name = f"column {column + 1}, row {self.rows - row}"
            cells.append(Cell(name, piece, False, is_last[cell], cell in winning, (column,)))
            if piece is None:
                landings[column] = cell
        labels = tuple(map(self.format_move, range(self.columns)))
        seats = [Seat(piece=seat) for seat in range(self.seats)]
        return Tabletop(labels, (), PIECES[: self.seats], cells, landings, seats)


def three_players() -> ConnectN:
    return ConnectN(rows=6, columns=8, length=4, players=3)


if __name__ == "__main__":
    game = "python:examples.connect_n:three_players"
    check_game(game)
    run = train(load_config(game, {"minutes": float(sys.argv[1]) if len(sys.argv) > 1 else 2}))
    for each in tournament([run, f"{run}@64", "minimax:3", "mcts:200"], game, games=60).ratings:
        print(f"{each.elo:5.0f}  {each.agent}")
