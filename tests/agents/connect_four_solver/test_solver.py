"""The exact Connect Four solver, its book, and the `perfect` agent."""

import functools
import pickle
import time

import numpy as np
import pytest

from fourfold.agents import make_agent, make_solver
from fourfold.agents.connect_four_solver.perfect import book_key, opening_book
from fourfold.agents.connect_four_solver.solver import ConnectFourSolver
from fourfold.agents.solvers import score_every_move
from fourfold.envs import Positions, get_game
from fourfold.training import evaluate
from fourfold.training.evaluation.position_files.reader import read_positions

from ...helpers import PONS, needs_pons, observation_after, running, stop
from ...reference import ConnectFour

GAME = get_game("connect_four")
BOOK_TOKENS = 8


@pytest.fixture(scope="module")
def solver():
    return make_solver()


def after_each(lines):
    positions = Positions.start(GAME, len(lines))
    positions.replay([GAME.parse_moves(line) for line in lines])
    return positions


def pons_rows(name, count):
    return [line.split() for line in (PONS / name).read_text("utf-8").splitlines()[:count]]


@functools.cache
def literal_score(tokens, player):
    """By trying everything, under the literal rules."""
    scores = []
    for move in range(7):
        game = ConnectFour(player)
        game.board = dict(tokens)
        if move in game.legal():
            game.play(move)
            if game.winner is not None:
                return 22 - list(game.board.values()).count(player)
            scores.append(
                0 if game.over else -literal_score(frozenset(game.board.items()), 1 - player)
            )
    return max(scores)


def long_game(random, length):
    """Random moves that never win."""
    while True:
        position, moves = Positions.start(GAME), []
        while len(moves) < length:
            legal = np.flatnonzero(position.masks()[0])
            after = position[[0] * len(legal)]
            after.play(legal)
            if after.over.all():
                break
            moves.append(int(random.choice(legal[~after.over])))
            position.play(moves[-1])
        else:
            return moves


def test_endgames_equal_brute_force(solver):
    random, found = np.random.default_rng(0), set()
    for length in [*range(31, 42)] * 8:
        moves, reference = long_game(random, length), ConnectFour()
        for move in moves:
            reference.play(move)
        expected = literal_score(frozenset(reference.board.items()), reference.player)
        position = Positions.after(GAME, GAME.format_moves(moves), first_player=length % 2)
        assert (
            solver.score(position)[0] == np.nanmax(score_every_move(solver, position)) == expected
        )
        assert solver.score(position, exact=False)[0] == np.sign(expected)
        found.add(np.sign(expected))
    assert found == {-1, 0, 1}


@needs_pons
@pytest.mark.parametrize(
    ("name", "count"),
    [("L3_R1", 1000), ("L2_R1", 1000), ("L2_R2", 300), ("L1_R1", 200), ("L1_R2", 20), ("L1_R3", 2)],
)
def test_pons_scores(name, count, solver):
    lines, scores = zip(*pons_rows(f"Test_{name}", count), strict=True)
    assert solver.score(after_each(lines)).tolist() == list(map(int, scores))


@needs_pons
@pytest.mark.parametrize("name", ["L3_R1", "L2_R2"])
def test_each_columns_score_and_perfects_choice_even_with_a_tiny_table(name):
    rows, small = pons_rows(f"Test_{name}.moves", 150), ConnectFourSolver(table_bits=17)
    positions = after_each([row[0] for row in rows])
    expected = np.array(
        [[np.nan if each == "x" else int(each) for each in row[1:]] for row in rows]
    )
    np.testing.assert_equal(score_every_move(small, positions), expected)
    np.testing.assert_equal(score_every_move(small, positions, exact=False), np.sign(expected))

    agent, masks = pickle.loads(pickle.dumps(small.make_agent("perfect", 0))), positions.masks()
    for _ in range(2):  # The second time, without the move that it chose first.
        chosen = np.arange(len(rows)), agent.act_batch(positions.observations(), masks)
        assert np.array_equal(
            expected[chosen], np.nanmax(np.where(masks, expected, np.nan), axis=1)
        )
        masks[chosen] = masks.sum(axis=1) == 1


def test_perfect_breaks_ties_by_its_seed():
    seen = observation_after("connect_four", "3344557777")
    assert {make_agent("perfect", GAME, seed).act(seen) for seed in range(12)} == {1, 5}


@pytest.mark.parametrize("seat", [0, 1])
def test_the_book_answers_every_opening_that_perfect_can_reach(seat, solver):
    positions = Positions.start(GAME)
    for tokens in range(BOOK_TOKENS + 1):
        before = positions[:]
        if tokens % 2 == seat:
            moves = np.array([opening_book()[book_key(state)] for state in positions.states])
            answered = before, moves
        else:
            rows, moves = np.nonzero(positions.masks())
            positions = positions[rows]
        positions.play(moves)
        positions = positions[~positions.over]

    sample = np.random.default_rng(0).choice(len(answered[0]), 12)
    deepest, moves = answered[0][sample], answered[1][sample]
    results = solver.score(deepest, exact=False)
    assert np.array_equal(solver.score_moves(deepest, moves, exact=False), results)
    assert seat == 1 or (results == 1).all()  # The first player wins (Allen and Allis, 1988).


def test_perfect_wins_from_the_empty_board():
    assert evaluate("perfect", "minimax:6", GAME, games=4, opening_moves=0).by_seat[0] == 1


def test_the_shipped_test_positions_are_labelled_as_the_solver_finds(solver):
    sets = [read_positions(file, GAME) for file in solver.test_sets()]
    assert len(sets) == 6
    for each in sets:
        rows = slice(1 if each.name == "opening_hard" else 5)
        found = score_every_move(solver, each.positions[rows], exact=False)
        np.testing.assert_equal(found, each.move_results[rows])


def test_a_long_search_shows_that_it_is_working_and_stops_on_ctrl_c(solver):
    solver.score(Positions.after(GAME, "4455112"))  # So that the process below finds it compiled.
    with running("solve", "") as process:
        assert any("positions searched" in line for line in process.stderr)
        stop(process, "SIGINT")
        began = time.monotonic()
        assert process.wait(timeout=60) == 130
        assert time.monotonic() - began < 10  # The whole search takes minutes.
        assert "Traceback" not in process.stderr.read()


def test_what_it_cannot_solve(solver):
    with pytest.raises(ValueError, match="only unfinished positions"):
        solver.score(Positions.after(GAME, "1212121"))
    with pytest.raises(ValueError, match="no exact solver for four_by_four:duel"):
        make_agent("perfect", "four_by_four")
    with pytest.raises(ValueError, match="table_bits must be"):
        ConnectFourSolver(table_bits=40)


def test_written_moves_are_taken_for_positions(solver):
    lines = ["4455", "445566", "121212"]
    assert solver.score(lines).tolist() == solver.score(after_each(lines)).tolist() == [18] * 3
    assert solver.score("4455").tolist() == [18]
    assert solver.score_moves("121212", [0]).tolist() == [18]
    assert solver.best_move("121212", [6, 0]) == 0
    assert make_agent("minimax:2", GAME).act_on("121212").tolist() == [0]


@pytest.mark.parametrize("given", [4453, [3, 3, 4, 2], None, np.zeros((6, 7, 2)), b"4453"])
def test_anything_else_gets_an_error_that_says_what_is_taken(given, solver):
    for method in (
        solver.score,
        functools.partial(solver.score_moves, actions=[0]),
        functools.partial(score_every_move, solver),
        make_agent("random", GAME).act_on,
    ):
        with pytest.raises(ValueError, match="takes Positions, a string of written moves"):
            method(given)


def test_other_mistakes_in_a_call_are_named(solver):
    with pytest.raises(ValueError, match=r"move 7: .*column 1 is full"):
        solver.score("1111111")
    with pytest.raises(ValueError, match="exact must be True or False"):
        solver.score("4455", "4456")
    with pytest.raises(ValueError, match="a list of actions"):
        solver.best_move("4455", [])
    with pytest.raises(ValueError, match=r"a row of Positions\.states"):
        solver.clamped("4455", -1, 1)
