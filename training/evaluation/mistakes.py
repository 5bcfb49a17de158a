"""Mistake rates against perfect play. A mistake is a move that gives away a win or a draw."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from ...agents import Agent
from ...agents.player import Player
from ...agents.registry import AgentName
from ...agents.solvers import DEFAULT_GAME, Solver, make_solver, score_every_move
from ...core.checks import check_integer
from ...core.tables import Result, Rows
from ...envs import Game, get_game
from ...envs.kernels.randomness import make_streams
from .arena import OnProgress, find_players
from .position_files.labels import RESULT_NAMES, results_of_moves, spot_check
from .position_files.reader import PositionSet, read_positions
from .position_files.rows import Columns
from .statistics import Interval, share_interval

STAGES = ("opening", "middle", "end")  # Equal thirds of the longest game.
POSITIONS_AT_ONCE = 250
MAX_WORST = 100


@dataclass(frozen=True)
class MistakeRate:
    """How often an agent made a mistake in some positions."""

    name: str
    positions: int
    mistakes: int
    rate: float
    interval: Interval
    """The rate's 95% confidence interval."""


@dataclass(frozen=True)
class Mistake:
    """One move that gave away a win or a draw."""

    moves: str
    """The moves that led to the position."""
    played: str
    better: tuple[str, ...]
    """The moves that keep the result."""
    result_before: str
    result_after: str


@dataclass(frozen=True)
class AccuracyResult(Result):
    """The result of `accuracy`: an agent's mistake rates, and its worst mistakes."""

    agent: str
    """The agent's name."""
    game: str
    """The game's full name."""
    overall: MistakeRate
    """The number of all `positions` and of `mistakes`, and their `rate` with its `interval`."""
    by_set: list[MistakeRate]
    """The same figures for each file, with its `name`."""
    by_stage: list[MistakeRate]
    """The same figures for each stage of the game."""
    worst: list[Mistake]
    """The worst mistakes: first wins turned into losses, and among equals the latest in a game."""

    def tables(self) -> dict[str, Rows]:
        """Return the cells of the tables of mistake rates by set and by stage, by title."""
        return {
            f"Mistake rate of {self.agent}, by set of positions": _rate_rows("set", self.by_set),
            f"Mistake rate of {self.agent}, by stage of the game": _rate_rows(
                "stage", [*self.by_stage, self.overall]
            ),
        }


def _rate_rows(heading: str, rates: Sequence[MistakeRate]) -> Rows:
    rows = [
        [
            rate.name,
            str(rate.positions),
            str(rate.mistakes),
            f"{rate.rate:.2%}",
            percent_span(rate.interval),
        ]
        for rate in rates
    ]
    return [[heading, "positions", "mistakes", "rate", "95% CI"], *rows]


def percent_span(interval: Interval | None) -> str:
    """Return an interval of rates as text, such as "1.5% to 2.5%", or "" if there is none."""
    return "{:.1%} to {:.1%}".format(*interval) if interval else ""


def accuracy(
    agent: AgentName | Agent,
    files: Sequence[str | os.PathLike[str]] | str | os.PathLike[str] = (),
    game: str | Game = DEFAULT_GAME,
    seed: int = 0,
    worst: int = 3,
    *,
    on_progress: OnProgress | None = None,
    device: str | None = None,
    moves_column: str | None = None,
    score_column: str | None = None,
) -> AccuracyResult:
    """Ask an agent for a move in each of some positions, and count its mistakes.

    A mistake gives away a win or a draw. Scores that a file leaves out are solved. If what the
    solver finds contradicts a score in a file, this raises `ValueError`.

    Args:
        agent: An agent, a network or a name.
        files: Files of positions. By default, the test positions that come with the game's solver.
        game: A game that has a solver.
        seed: Decides how ties are broken.
        worst: How many mistakes to describe.
        on_progress: Called with the number of positions judged so far, and the number in all.
        device: Where to move a network: `auto`, `cpu`, `cuda` or `mps`.
        moves_column: The heading of the column of moves, or its number from 1. It is needed only
            if the files leave it open.
        score_column: The same for the column of scores.
    """
    worst = check_integer("worst", worst, 0, MAX_WORST)
    solver = make_solver(game)
    game, (player,) = find_players([agent], game, seed, device)

    if isinstance(files, str | os.PathLike):
        files = [files]
    columns = Columns(
        moves=str(moves_column) if moves_column else None,
        score=str(score_column) if score_column else None,
    )
    sets = [read_positions(file, game, columns) for file in files]
    for source in sets:
        spot_check(source, solver)

    sets = sets or shipped_positions(game.name)
    return measure_mistakes(player, sets, solver, seed, worst, on_progress)


@cache
def shipped_positions(game: str) -> list[PositionSet]:
    """Return the test positions that come with the game's solver."""
    return [read_positions(file, get_game(game)) for file in make_solver(game).test_sets()]


class _JudgedMove(NamedTuple):
    """An agent's move in one position of a set, with its result before and after that move."""

    source: PositionSet
    row: int
    action: int
    before: int
    after: int

    @property
    def is_mistake(self) -> bool:
        return self.after < self.before

    @property
    def moves_played(self) -> int:
        return len(self.source.moves[self.row])


def measure_mistakes(
    player: Player,
    sets: list[PositionSet],
    solver: Solver,
    seed: int,
    worst: int = 0,
    on_progress: OnProgress | None = None,
) -> AccuracyResult:
    """Do what `accuracy` does, given a player and positions that have been read."""
    game = sets[0].positions.game
    total = sum(len(source.moves) for source in sets)
    judged: list[_JudgedMove] = []
    by_set = []
    for source in sets:
        first = len(judged)
        for batch in _judge_in_batches(player, source, solver, seed):
            judged += batch
            if on_progress:
                on_progress(len(judged), total)
        by_set.append(_mistake_rate(source.name, judged[first:]))

    by_stage: dict[str, list[_JudgedMove]] = {stage: [] for stage in STAGES}
    for move in judged:
        stage = max(move.moves_played - 1, 0) * len(STAGES) // game.max_moves
        by_stage[STAGES[stage]].append(move)

    mistakes = [move for move in judged if move.is_mistake]
    mistakes.sort(key=lambda move: (move.after - move.before, -move.moves_played))
    return AccuracyResult(
        agent=player.name,
        game=game.name,
        overall=_mistake_rate("all", judged),
        by_set=by_set,
        by_stage=[_mistake_rate(stage, moves) for stage, moves in by_stage.items() if moves],
        worst=[_describe(mistake, solver) for mistake in mistakes[:worst]],
    )


def _judge_in_batches(
    player: Player, source: PositionSet, solver: Solver, seed: int
) -> Iterator[list[_JudgedMove]]:
    """Ask the player for a move in each position of a set, and yield them batch by batch."""
    count = len(source.moves)
    random_states = make_streams(seed, count)  # The same, whatever other sets go with this one.
    for first in range(0, count, POSITIONS_AT_ONCE):
        rows = np.arange(first, min(first + POSITIONS_AT_ONCE, count))
        groups = rows[:, None] if player.may_remember else [rows]
        actions = np.concatenate([_ask(player, source, group, random_states) for group in groups])
        before, after = results_of_moves(source, rows, actions, solver)
        columns = rows.tolist(), actions.tolist(), before.tolist(), after.tolist()
        yield [_JudgedMove(source, *fields) for fields in zip(*columns, strict=True)]


def _ask(
    player: Player, source: PositionSet, rows: np.ndarray, random_states: np.ndarray
) -> np.ndarray:
    """Return the player's moves in some positions. They are new games to it, so it is reset."""
    histories = np.full((len(rows), source.positions.game.max_moves), -1)
    for history, row in zip(histories, rows, strict=True):
        moves = source.moves[row]
        history[: len(moves)] = moves
    player.begin(random_states[rows[:1]])
    return player.ask(source.positions[rows], random_states[rows], histories)


def _mistake_rate(name: str, judged: Sequence[_JudgedMove]) -> MistakeRate:
    is_mistake = np.array([move.is_mistake for move in judged])
    return MistakeRate(
        name=name,
        positions=len(judged),
        mistakes=int(is_mistake.sum()),
        rate=float(is_mistake.mean()),
        interval=share_interval(is_mistake),
    )


def _describe(mistake: _JudgedMove, solver: Solver) -> Mistake:
    """Return a mistake in the written notation, with the moves that were right."""
    source = mistake.source
    game = source.positions.game
    move_results = source.move_results[mistake.row]
    if np.isnan(move_results).all():
        move_results = score_every_move(solver, source.positions[mistake.row], exact=False)[0]

    better = np.flatnonzero(move_results == mistake.before).tolist()
    return Mistake(
        moves=game.format_moves(source.moves[mistake.row]),
        played=game.format_move(mistake.action),
        better=tuple(map(game.format_move, better)),
        result_before=RESULT_NAMES[mistake.before],
        result_after=RESULT_NAMES[mistake.after],
    )
