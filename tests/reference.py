"""The rules again, slowly and literally, sharing no code with the kernels."""

import copy
import itertools
from collections import Counter

MODES = ["duel", "good_neighbour", "teams", "free_for_all_3", "free_for_all_4"]
GAMES = ["connect_four", *(f"four_by_four:{mode}" for mode in MODES)]


def straight_lines(rows, columns):
    for row, column, (down, across) in itertools.product(
        range(rows), range(columns), [(0, 1), (1, 0), (1, 1), (1, -1)]
    ):
        line = [(row + down * step, column + across * step) for step in range(4)]
        if all(0 <= r < rows and 0 <= c < columns for r, c in line):
            yield line


class Reference:
    def after(self, action):
        other = copy.deepcopy(self)
        other.play(action)
        return other

    def rewards(self):
        totals = self.totals()
        winning = [side for side in self.sides if totals[side[0]] == max(totals)]
        count = len(self.sides)
        shares = [
            1 / len(winning) if any(seat in side for side in winning) else 0
            for seat in range(self.seats)
        ]
        return [(count * share - 1) / (count - 1) for share in shares]


class ConnectFour(Reference):
    LINES = tuple(straight_lines(6, 7))
    seats = 2
    sides = ((0,), (1,))

    def __init__(self, first_player=0):
        self.board, self.player, self.winner, self.over = {}, first_player, None, False

    def legal(self):
        return [] if self.over else [column for column in range(7) if (0, column) not in self.board]

    def play(self, column):
        row = max(row for row in range(6) if (row, column) not in self.board)
        self.board[row, column] = self.player
        if any(all(self.board.get(cell) == self.player for cell in line) for line in self.LINES):
            self.winner = self.player
        self.over = self.winner is not None or len(self.board) == 42
        self.player = 1 - self.player

    def totals(self):
        return [int(self.winner == seat) for seat in range(2)]

    def observation(self, seat):
        def planes(cell):
            return [int(self.board.get(cell) == owner) for owner in (seat, 1 - seat)]

        return [[planes((row, column)) for column in range(7)] for row in range(6)]


CELLS = list(itertools.product(range(8), repeat=2))
SQUARES = [[(r, c), (r, c + 1), (r + 1, c), (r + 1, c + 1)] for r in range(7) for c in range(7)]
GROUPS = [*straight_lines(8, 8), *SQUARES]
GROUPS_AT = {cell: [group for group in GROUPS if cell in group] for cell in CELLS}


class FourByFour(Reference):
    def __init__(self, mode="duel", first_player=0, one_point_per_move=False):
        self.mode, self.player, self.one_point = mode, first_player, one_point_per_move
        self.seats = {"duel": 2, "good_neighbour": 3, "free_for_all_3": 3}.get(mode, 4)
        self.sides = [(0, 2), (1, 3)] if mode == "teams" else [(s,) for s in range(self.seats)]
        self.face_up, self.face_down = {}, {}
        self.reserves = [[12 // self.seats] * 4 for _ in range(self.seats)]
        self.points = [0] * self.seats
        self.over = False
        self.events = Counter()

    def scored_groups(self, colour, cell):
        return [
            group
            for group in GROUPS_AT[cell]
            if {colour if each == cell else self.face_up.get(each) for each in group}
            == {0, 1, 2, 3}
        ]

    def may_place(self, colour, cell):
        row, column = cell
        adjacent = [(row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)]
        if any(self.face_up.get(each) == colour for each in adjacent):
            return False
        occupied = cell in self.face_up or cell in self.face_down
        return not occupied or bool(self.scored_groups(colour, cell))

    def moves_of(self, seat):
        for colour, (row, column) in itertools.product(range(4), CELLS):
            if self.reserves[seat][colour] and self.may_place(colour, (row, column)):
                yield colour * 64 + row * 8 + column

    def legal(self):
        return list(self.moves_of(self.player))

    def scores(self, action):
        return len(self.scored_groups(action // 64, CELLS[action % 64]))

    def play(self, action):
        colour, cell, seat = action // 64, CELLS[action % 64], self.player
        groups = self.scored_groups(colour, cell)
        self.reserves[seat][colour] -= 1
        for name, pawns in (("cover up", self.face_up), ("cover down", self.face_down)):
            if cell in pawns:
                self.reserves[seat][pawns.pop(cell)] += 1
                self.events[name] += 1
        self.face_up[cell] = colour
        for turned in {each for group in groups for each in group}:
            self.face_down[turned] = self.face_up.pop(turned)
        self.points[seat] += min(len(groups), 1) if self.one_point else len(groups)
        self.events["several groups"] += len(groups) > 1

        order = [(seat + step) % self.seats for step in range(1, self.seats + 1)]
        able = (other for other in order if next(self.moves_of(other), None) is not None)
        self.player = next(able, None)
        self.over = self.player is None
        self.events["skip"] += not self.over and self.player != order[0]

    def totals(self):
        if self.mode == "good_neighbour":
            return [self.points[seat] + self.points[(seat + 1) % 3] for seat in range(3)]
        if self.mode == "teams":
            return [self.points[seat] + self.points[(seat + 2) % 4] for seat in range(4)]
        return list(self.points)

    def observation(self, seat):
        constant = []
        for step in range(self.seats):
            other = (seat + step) % self.seats
            constant += [*self.reserves[other], self.points[other], int(other == self.player)]

        def planes(cell):
            boards = (self.face_up, self.face_down)
            return [int(b.get(cell) == colour) for b in boards for colour in range(4)] + constant

        return [[planes((row, column)) for column in range(8)] for row in range(8)]


def reference_for(name, first_player=0):
    if name == "connect_four":
        return ConnectFour(first_player)
    mode, _, option = name.removeprefix("four_by_four:").partition("+")
    return FourByFour(mode, first_player, bool(option))


def lively_move(reference, random):
    """A random move that often scores, covers or crowds the centre, as uniform play rarely does."""
    legal = reference.legal()
    if isinstance(reference, ConnectFour):
        return random.choice(legal)
    taken = reference.face_up | reference.face_down
    choices = [
        [action for action in legal if CELLS[action % 64] in taken],
        [action for action in legal if reference.scores(action)],
        [action for action in legal if all(2 <= each <= 5 for each in CELLS[action % 64])],
    ]
    for choice, chance in zip(choices, (0.4, 0.3, 0.8), strict=True):
        if choice and random.random() < chance:
            return random.choice(choice)
    return random.choice(legal)
