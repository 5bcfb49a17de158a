"""Mistake rates against perfect play. A mistake is a move that gives away a win or a draw."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ...agents import Agent
from ...agents.player import Player
from ...agents.registry import AgentName
from ...agents.solvers import DEFAULT_GAME, Solver, make_solver, score_every_move
from ...core.checks import check_integer
from ...core.tables import Result, Rows
from ...envs import Game, get_game
from ...envs.kernels.randomness import make_streams
from .arena import find_players, takes_one_game_at_a_time
from .position_files.labels import RESULT_NAMES, results_of_moves, spot_check
from .position_files.reader import PositionSet, read_positions
from .position_files.rows import Columns
from .statistics import share_interval

STAGES = ("opening", "middle", "end")  # Equal thirds of the longest game.
POSITIONS_AT_ONCE = 250
MAX_WORST = 100


@dataclass(frozen=True)
class MistakeRate:
    name: str
    positions: int
    mistakes: int
    rate: float
    interval: tuple[float, float]
    """95%."""


@dataclass(frozen=True)
class Mistake:
    moves: str
    """What led to the position."""
    played: str
    better: tuple[str, ...]
    """The moves that keep the result."""
    result_before: str
    result_after: str


@dataclass(frozen=True)
class AccuracyResult(Result):
    """What `accuracy` found."""

    agent: str
    """Its name."""
    game: str
    """The game's full name."""
    overall: MistakeRate
    """Of all positions: `positions`, `mistakes`, their `rate` and its `interval`."""
    by_set: list[MistakeRate]
    """Likewise for each file, with its `name`."""
    by_stage: list[MistakeRate]
    """Likewise for each stage of the game."""
    worst: list[Mistake]
    """Wins turned into losses come first, and among equals the latest in its game."""

    def tables(self) -> dict[str, Rows]:
        groups = {"set": self.by_set, "stage": [*self.by_stage, self.overall]}
        return {
            f"Mistakes of {self.agent} by {heading}": [
                [heading, "positions", "mistakes", "rate", "95%"],
                *map(_row, rates),
            ]
            for heading, rates in groups.items()
        }


def _row(each: MistakeRate) -> list[str]:
    interval = "{:.1%} to {:.1%}".format(*each.interval)
    return [each.name, str(each.positions), str(each.mistakes), f"{each.rate:.2%}", interval]


def accuracy(
    agent: AgentName | Agent,
    files: Sequence[str | os.PathLike[str]] | str | os.PathLike[str] = (),
    game: str | Game = DEFAULT_GAME,
    seed: int = 0,
    worst: int = 3,
    *,
    on_progress: Callable[[int, int], None] | None = None,
    device: str | None = None,
    moves_column: str | None = None,
    score_column: str | None = None,
) -> AccuracyResult:
    """Ask `agent` for a move in each position, and judge it. What a file leaves out is solved.

    Args:
        files: By default, the test positions that come with the game's solver.
        worst: How many mistakes to describe.
        on_progress: Called with the number of positions done, and of all.
        device: Where to move a network: `auto`, `cpu`, `cuda` or `mps`.
        moves_column: Its heading, or its number from 1, if the files do not make it plain.
        score_column: Likewise.
    """
    worst, solver = check_integer("worst", worst, 0, MAX_WORST), make_solver(game)
    game, (player,) = find_players([agent], game, seed, device)
    files = [files] if isinstance(files, str | os.PathLike) else files
    named = Columns(*(each and str(each) for each in (moves_column, score_column)))
    sets = [read_positions(file, game, named) for file in files]
    for source in sets:
        spot_check(source, solver)
    sets = sets or shipped_positions(game.name)
    return measure(player, sets, solver, seed, worst, on_progress)


@cache
def shipped_positions(game: str) -> list[PositionSet]:
    """The test positions that come with the game's solver."""
    return [read_positions(file, get_game(game)) for file in make_solver(game).test_sets()]


def measure(
    player: Player,
    sets: list[PositionSet],
    solver: Solver,
    seed: int,
    worst: int = 0,
    on_progress: Callable[[int, int], None] | None = None,
) -> AccuracyResult:
    """`accuracy`, for a player and positions that are already made."""
    game, count = sets[0].positions.game, sum(len(each.moves) for each in sets)
    places = [(each, row) for each in sets for row in range(len(each.moves))]
    parts, done = [], 0
    for each in sets:
        # Each set has the same streams whatever others go with it.
        streams = make_streams(seed, len(each.moves))
        for first in range(0, len(streams), POSITIONS_AT_ONCE):
            if on_progress:
                on_progress(done, count)
            rows = slice(first, first + POSITIONS_AT_ONCE)
            parts.append(_judge(player, each, rows, streams[rows], solver))
            done += len(parts[-1])
    actions, before, after = np.concatenate(parts).T
    wrong, lengths = after < before, np.array([len(each.moves[row]) for each, row in places])

    stages = np.maximum(lengths - 1, 0) * len(STAGES) // game.max_moves
    by_set = np.split(wrong, np.cumsum([len(each.moves) for each in sets])[:-1])
    ranking = np.lexsort((-lengths, after - before))[: min(worst, wrong.sum())]
    return AccuracyResult(
        agent=player.name,
        game=game.name,
        overall=_rate("all", wrong),
        by_set=[_rate(each.name, part) for each, part in zip(sets, by_set, strict=True)],
        by_stage=[_rate(STAGES[stage], wrong[stages == stage]) for stage in np.unique(stages)],
        worst=[_describe(places[i], actions[i], before[i], after[i], solver) for i in ranking],
    )


def _judge(
    player: Player, source: PositionSet, rows: slice, streams: np.ndarray, solver: Solver
) -> np.ndarray:
    """(positions, 3): the player's move, and its result before and after that move."""
    positions = source.positions[rows]
    most = positions.game.max_moves
    histories = np.array([moves + [-1] * (most - len(moves)) for moves in source.moves[rows]])
    step = 1 if takes_one_game_at_a_time(player) else len(positions)
    actions = np.empty(len(positions), np.int64)
    for first in range(0, len(positions), step):
        batch = slice(first, first + step)
        player.begin(streams[batch][:1].copy())
        actions[batch] = player.ask(positions[batch], streams[batch], histories[batch])

    before, after = results_of_moves(source, np.arange(len(source.moves))[rows], actions, solver)
    return np.stack([actions, before, after], axis=1).astype(np.int64)


def _rate(name: str, wrong: np.ndarray) -> MistakeRate:
    return MistakeRate(
        name, len(wrong), int(wrong.sum()), float(wrong.mean()), share_interval(wrong)
    )


def _describe(
    place: tuple[PositionSet, int], action: int, before: int, after: int, solver: Solver
) -> Mistake:
    source, row = place
    game, results = source.positions.game, source.move_results[row]
    if np.isnan(results).all():
        results = score_every_move(solver, source.positions[[row]], exact=False)[0]
    better = tuple(map(game.format_move, np.flatnonzero(results == before).tolist()))
    moves, played = game.format_moves(source.moves[row]), game.format_move(action)
    return Mistake(moves, played, better, RESULT_NAMES[before], RESULT_NAMES[after])
