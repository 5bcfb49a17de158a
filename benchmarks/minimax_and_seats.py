"""Measure two things that shape a score: the real depth of `minimax:N`, and the seat.

    python benchmarks/minimax_and_seats.py depth [GAME ...]
    python benchmarks/minimax_and_seats.py seats [GAME ...]

`depth` plays `minimax:N`, which follows winning and scoring moves past its depth, against a
textbook alpha-beta search that stops at its depth. The textbook search uses either the same
evaluation, or a simpler one. `seats` puts one agent in every seat, and reports each seat's score.
"""

import argparse
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numba
import numpy as np

from fourfold.core.console import console
from fourfold.core.tables import print_table
from fourfold.envs import Positions, contract, get_game
from fourfold.envs.contract import OVER, PLAYER, Rules
from fourfold.training import evaluate
from fourfold.training.evaluation.scorecards.protocol import protocol

SEED = 1000
WIN = 1_000_000  # It outweighs any evaluation.
INFINITY = 2 * WIN
SEAT_AGENTS = ("heuristic", "pretrained")
SEAT_GAMES = 4000

CELLS = np.arange(42).reshape(6, 7)
LINES = np.array(
    [
        [CELLS[row + step * down, column + step * right] for step in range(4)]
        for row, column in np.ndindex(6, 7)
        for down, right in ((0, 1), (1, 0), (1, 1), (1, -1))
        if row + 3 * down < 6 and 0 <= column + 3 * right < 7
    ]
)
"""(69, 4): the cells of each line of four in Connect Four."""

Evaluation = Callable[[Rules, np.ndarray, int], int]


@numba.njit
def same_evaluation(rules: Rules, state: np.ndarray, seat: int) -> int:
    """Return the value that `minimax:N` itself gives the position."""
    return contract.heuristic(rules, state, seat)


@numba.njit
def line_count(rules: Rules, state: np.ndarray, seat: int) -> int:
    """Return a tutorial's value of a Connect Four position: its open lines, and the centre."""
    observation = np.empty(2 * CELLS.size, np.int8)
    contract.observe(rules, state, seat, observation)
    value = 0
    for cell in CELLS[:, 3]:
        value += 3 * observation[2 * cell]
    for line in range(len(LINES)):
        mine = 0
        theirs = 0
        for step in range(4):
            mine += observation[2 * LINES[line, step]]
            theirs += observation[2 * LINES[line, step] + 1]
        if mine == 3 and theirs == 0:
            value += 5
        elif mine == 2 and theirs == 0:
            value += 2
        elif mine == 0 and theirs == 3:
            value -= 4
    return value


@numba.njit
def no_evaluation(rules: Rules, state: np.ndarray, seat: int) -> int:
    """Return 0, so that the search sees only wins and losses."""
    return 0


class Series(NamedTuple):
    """The matches of one agent against the textbook search, at several depths."""

    agent: str
    evaluation: Evaluation
    depths: tuple[int, ...]
    games: int


SERIES = {
    "connect_four": [
        Series("minimax:2", same_evaluation, (2, 3, 4, 6), 1000),
        Series("minimax:2", line_count, (2, 4, 6), 400),
        Series("minimax:2", no_evaluation, (2, 4, 6), 400),
        Series("minimax:4", same_evaluation, (4, 6), 1000),
    ],
    "four_by_four:duel": [
        Series("minimax:1", same_evaluation, (1, 2, 3), 200),
        Series("minimax:2", same_evaluation, (2, 3), 200),
    ],
}


@numba.njit
def alpha_beta(
    rules: Rules,
    evaluation: Evaluation,
    states: np.ndarray,
    depth: int,
    alpha: int,
    beta: int,
    seat: int,
) -> int:
    """Return the value for `seat` of the position in `states[depth]`, searched to that depth.

    `states` is (depth + 1, state_size). The rows below `depth` are scratch space.
    """
    state = states[depth]
    if state[OVER]:
        # In a finished game, the heuristic prefers an earlier or a larger win.
        lead = contract.total(rules, state, seat) - contract.total(rules, state, 1 - seat)
        return WIN * np.sign(lead) + contract.heuristic(rules, state, seat)
    if depth == 0:
        return evaluation(rules, state, seat)

    for index in range(rules.actions):
        # Starting from the middle prunes more, and changes no value.
        offset = (index + 1) // 2
        action = rules.actions // 2 + (-offset if index % 2 else offset)
        if not (contract.legal_bits(rules, state, action // 64) >> (action % 64)) & 1:
            continue
        child = states[depth - 1]
        for field in range(len(state)):
            child[field] = state[field]
        contract.play(rules, child, action)
        value = alpha_beta(rules, evaluation, states, depth - 1, alpha, beta, seat)
        if state[PLAYER] == seat:
            alpha = max(alpha, value)
        else:
            beta = min(beta, value)
        if alpha >= beta:
            break
    return alpha if state[PLAYER] == seat else beta


class TextbookMinimax:
    """An agent for two seats that searches exactly `depth` moves, and breaks ties at random."""

    def __init__(self, game_name: str, evaluation: Evaluation, depth: int) -> None:
        self.game = get_game(game_name)
        self.evaluation = evaluation
        self.depth = depth
        self.random = np.random.default_rng(SEED)

    def act(self, observation: Mapping[str, Any]) -> int:
        """Return the first of the best moves, in a random order."""
        moves = self.random.permutation(np.flatnonzero(observation["action_mask"]))
        position = Positions.from_observations(self.game, [observation["observation"]])
        children = position[[0] * len(moves)]
        children.play(moves)

        states = np.empty((self.depth, self.game.state_size), np.int64)
        best_move = moves[0]
        best_value = -INFINITY
        for move, child in zip(moves, children.states, strict=True):
            states[-1] = child
            # The observer is seat 0 of a position that was made from its observation.
            value = alpha_beta(
                self.game.rules, self.evaluation, states, self.depth - 1, best_value, INFINITY, 0
            )
            if value > best_value:
                best_move = move
                best_value = value
        return int(best_move)


def print_depths(game: str) -> None:
    """Print the score of each `minimax:N` against the textbook search at several depths."""
    rows = [["agent", "textbook's evaluation", "its depth", "games", "score", "95% interval"]]
    for series in SERIES[game]:
        for depth in series.depths:
            textbook = TextbookMinimax(game, series.evaluation, depth)
            match = evaluate(series.agent, textbook, game, series.games, SEED)
            low, high = match.interval
            setup = [series.agent, series.evaluation.__name__, str(depth), f"{match.games:,}"]
            rows.append([*setup, f"{match.score:.3f}", f"{low:.3f} to {high:.3f}"])
    print_table(console(), f"Scores at {game}, where 0.50 is a tie", rows)


def scores_by_side(agent: str, game_name: str, games: int) -> list[str]:
    """Return each side's score with its 95% margin, in the order in which the sides move."""
    sides = get_game(game_name).sides
    records = []
    evaluate(agent, agent, game_name, games, SEED, on_game=records.append)

    # Games from one opening are not independent, so each opening is one observation.
    shares_by_opening: dict[tuple[int, ...], list[np.ndarray]] = {}
    for record in records:
        totals = np.roll(record.totals, -record.first_player)[:sides]
        winners = totals == totals.max()
        opening = tuple(record.actions[: record.opening_moves])
        shares_by_opening.setdefault(opening, []).append(winners / winners.sum())
    shares = np.array([np.mean(repeats, axis=0) for repeats in shares_by_opening.values()])

    means = shares.mean(axis=0)
    margins = 1.96 * shares.std(axis=0, ddof=1) / np.sqrt(len(shares))
    return [f"{mean:.3f} ± {margin:.3f}" for mean, margin in zip(means, margins, strict=True)]


def print_seats(game: str) -> None:
    """Print the score of each side when one agent plays them all."""
    sides = get_game(game).sides
    rows = [["agent", "games", *(f"seat {seat}" for seat in range(sides))]]
    for agent in SEAT_AGENTS:
        scores = scores_by_side(agent, game, SEAT_GAMES)
        rows.append([agent, f"{SEAT_GAMES:,}", *scores])
    print_table(console(), f"{game} (equal seats would each score {1 / sides:.2f})", rows)


def main() -> None:
    """Print the tables that the command line asks for."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["depth", "seats"])
    parser.add_argument("games", nargs="*", metavar="GAME")
    arguments = parser.parse_args()

    if arguments.what == "depth":
        if unknown := set(arguments.games) - set(SERIES):
            parser.error(f"depth is measured in {' and '.join(SERIES)}, not {min(unknown)}")
        for game in arguments.games or SERIES:
            print_depths(game)
    else:
        for game in arguments.games or protocol().scenarios:
            print_seats(game)


if __name__ == "__main__":
    main()
