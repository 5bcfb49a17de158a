"""Checks of what every game must do, whatever its rules.

Each message starts with the name of the function at fault.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .contract import CODE, HEURISTIC_LIMIT, OVER, PLAYER
from .game import Game, MoveKindFeatures, PatternFeatures
from .kernels import batches
from .kernels.batches import NO_FAILURE
from .kernels.moves import move_words
from .positions import Positions, action_images, still_scene
from .registry import get_game

RANDOM_GAMES = 120
FENCED_GAMES = 6  # Games that are played one at a time, to catch writes beyond an array.
SAMPLED_POSITIONS = 300
MAX_SUCCESSORS = 20_000  # The checks that try every legal move try about this many.

MARGIN = 1024  # The entries on each side of a fenced array.
JUNK = 101  # What an array holds before a kernel overwrites it.

# The ends of the messages for a kernel that may be drawing random numbers.
_NO_CHANCE = "the same call gave two results, but games of chance are not supported"
_OR_CHANCE = ", and draw no random numbers: games of chance are not supported"


def check_game(game: Game | str) -> None:
    """Check a game against the contract, on seeded random games.

    Raises:
        ValueError: It names the function at fault, and shows a position in which it fails.
    """
    game = get_game(game)
    visited = check_play(game)

    generator = np.random.default_rng(0)
    unfinished = visited[~visited.over]
    count = max(SAMPLED_POSITIONS, 2 * game.symmetries)
    sample = unfinished[generator.integers(len(unfinished), size=count)]

    _check_restore(sample, generator)
    _check_action_images(game)
    _check_transform(sample, generator)
    _check_heuristic(visited)
    _check_move_guidance(sample[: max(1, MAX_SUCCESSORS // game.actions)])
    if game.features:
        _check_features(sample, "features", game.features)
    if game.board_features:
        _check_features(sample, "board_features", game.board_features)
    if game.afterstate_numbers:
        _check_afterstates(sample, generator)
    _check_notation(game)
    _check_drawing(Positions.concatenate([sample[:3], visited[-3:]]))


def check_play(game: Game) -> Positions:
    """Run the part of `check_game` without which play is not safe, and return the positions met."""
    _require(hasattr(game, "env_name"), f"{type(game).__name__} needs the attribute env_name")
    generator = np.random.default_rng(0)
    for number in range(FENCED_GAMES):
        state = _check_start(game, first_player=number % game.seats)
        _check_fenced_game(game, state, generator)

    visited = _check_random_games(game, generator)
    _check_totals(visited)
    _check_observation_range(visited)
    return visited


def _require(holds: Any, problem: str, positions: Positions | None = None) -> None:
    """Raise `ValueError` unless all of `holds` is true.

    With `positions`, the first axis of `holds` goes by position, and the error shows the first
    that fails.
    """
    if np.all(holds):
        return
    if positions is None:
        raise ValueError(problem)
    index = np.argwhere(~np.atleast_1d(holds))[0, 0]
    board = positions.game.draw_text(positions.states[index])
    raise ValueError(f"{problem}. It fails in:\n{board}")


class _Fenced:
    """An array (1, size) with a margin on both sides, which shows any write beyond it."""

    def __init__(self, size: int, dtype: type, filling: int = JUNK) -> None:
        self._filling = filling
        self._whole = np.full(size + 2 * MARGIN, filling, dtype)
        self.array = self._whole[MARGIN:-MARGIN].reshape(1, size)

    def check(self, function: str, what: str) -> None:
        """Raise `ValueError` if `function` has written to a margin."""
        margins = np.concatenate([self._whole[:MARGIN], self._whole[-MARGIN:]])
        problem = f"{function}: it writes beyond the {self.array.size} entries of {what}"
        _require(margins == self._filling, problem)


def _check_start(game: Game, first_player: int) -> _Fenced:
    """Check `start`, and return the state that it wrote."""
    state = _Fenced(game.state_size, np.int64)
    from_zeros = _Fenced(game.state_size, np.int64, filling=0)
    for fenced in (state, from_zeros):
        batches.start(game.rules, fenced.array, first_player)
        fenced.check("start", "state_size")
    problem = f"start: it must overwrite the whole state{_OR_CHANCE}"
    _require(state.array == from_zeros.array, problem)

    many_starts = state.array.repeat(RANDOM_GAMES, axis=0)
    batches.start(game.rules, many_starts, first_player)
    _require(many_starts == state.array, f"start: {_NO_CHANCE}")

    _require(state.array[0, PLAYER] == first_player, "start: PLAYER must be first_player")
    _require(state.array[0, OVER] == 0, "start: OVER must be 0")
    return state


def _check_fenced_game(game: Game, state: _Fenced, generator: np.random.Generator) -> None:
    """Play one random game in a fenced state, and check what `observe` and `play` write."""
    position = Positions(game, state.array)  # It shares the state's memory.
    for _ in range(game.max_moves):
        _check_observe(position)
        if position.over[0]:
            break
        before = position[:]
        _check_legal_moves(before)
        batches.play(game.rules, state.array, position.random_moves(generator))
        state.check("play", "state_size")
        _check_turn(state.array, before)


def _check_observe(position: Positions) -> None:
    """Check that `observe` writes all of one position's observation, and nothing else."""
    game = position.game
    from_junk = _Fenced(game.observation_high.size, np.int8)
    from_zeros = _Fenced(game.observation_high.size, np.int8, filling=0)
    for fenced in (from_junk, from_zeros):
        batches.observe(game.rules, position.states, position.players, fenced.array)
        fenced.check("observe", "observation_high")
    problem = f"observe: it must overwrite every entry{_OR_CHANCE}"
    _require(from_junk.array == from_zeros.array, problem, position)


def _check_random_games(game: Game, generator: np.random.Generator) -> Positions:
    """Play random games from each first seat, check every move, and return the positions met."""
    games_per_seat = math.ceil(RANDOM_GAMES / game.seats)
    starts = [Positions.start(game, games_per_seat, seat) for seat in range(game.seats)]
    visited = [Positions.concatenate(starts)]

    for _ in range(game.max_moves):
        before = visited[-1][~visited[-1].over]
        if not len(before):
            break
        _check_legal_moves(before)

        actions = before.random_moves(generator)
        after = before[:]
        again = before[:]
        batches.play(game.rules, after.states, actions)
        batches.play(game.rules, again.states, actions)
        _require(after.states == again.states, f"play: {_NO_CHANCE}", before)
        _check_turn(after.states, before)
        visited.append(after)

    last = visited[-1]
    _require(last.over, f"play: a game goes on past max_moves = {game.max_moves}", last)
    return Positions.concatenate(visited)


def _check_turn(states: np.ndarray, before: Positions) -> None:
    """Check the two common fields of the states that `play` has left."""
    is_seat = (states[:, PLAYER] >= 0) & (states[:, PLAYER] < before.game.seats)
    _require(is_seat, "play: it must leave PLAYER at a seat, even at the end", before)
    _require(np.isin(states[:, OVER], (0, 1)), "play: it must leave OVER at 0 or 1", before)


def _move_sets(positions: Positions, write_words: Callable[..., None]) -> np.ndarray:
    """Return sets of moves as `bool` (positions, 64 * words), even bits past the last action."""
    rules = positions.game.rules
    words = np.zeros((len(positions), move_words(rules)), np.int64)
    write_words(rules, positions.states, words)
    return np.unpackbits(words.view(np.uint8), axis=1, bitorder="little") != 0


def _check_legal_moves(unfinished: Positions) -> None:
    legal = _move_sets(unfinished, batches.legal_bits)
    again = _move_sets(unfinished, batches.legal_bits)
    _require(legal == again, f"legal_bits: {_NO_CHANCE}", unfinished)

    actions = unfinished.game.actions
    problem = f"legal_bits: it has moves beyond the {actions} actions"
    _require(~legal[:, actions:], problem, unfinished)

    problem = "legal_bits: there is no legal move, but play has neither set OVER nor skipped a seat"
    _require(legal.any(axis=1), problem, unfinished)


def _check_totals(positions: Positions) -> None:
    totals = positions.totals()
    _require(totals == positions.totals(), f"total: {_NO_CHANCE}", positions)
    partners_totals = np.roll(totals, positions.game.sides, axis=1)
    _require(totals == partners_totals, "total: partners must have the same", positions)


def _check_observation_range(positions: Positions) -> None:
    for seat in range(positions.game.seats):
        observations = positions.observations(seat)
        in_range = (observations >= 0) & (observations <= positions.game.observation_high)
        _require(in_range, "observe: each entry must be from 0 to observation_high", positions)


def _restore_fenced(position: Positions) -> np.ndarray:
    """Return the state (1, state_size) that `restore` makes of one position's observation."""
    game = position.game
    state = _Fenced(game.state_size, np.int64)
    state.array[:] = 0
    failed = batches.restore(game.rules, position.observations().reshape(1, -1), state.array)
    state.check("restore", "state_size")
    _require(failed == NO_FAILURE, "restore: it refuses what observe wrote", position)
    return state.array


def _check_restore(sample: Positions, generator: np.random.Generator) -> None:
    """Check that a restored position looks the same as the original, and plays the same."""
    states = np.concatenate([_restore_fenced(position) for position in sample])
    _require(states[:, [PLAYER, OVER]] == 0, "restore: it must set PLAYER and OVER to 0", sample)

    restored = Positions(sample.game, states)
    problem = "restore: it gives another position than observe showed, from the mover's seat"
    _require(restored.observations() == sample.observations(), problem, sample)
    _require(restored.masks() == sample.masks(), f"{problem}, with other legal moves", sample)

    actions = sample.random_moves(generator)
    after = sample[:]
    after.play(actions)
    restored.play(actions)
    problem += ", as the next move shows"
    _require(restored.observations(0) == after.observations(sample.players), problem, sample)
    _require(restored.rewards() == sample.mover_first(after.rewards()), problem, sample)


def _check_action_images(game: Game) -> None:
    images = action_images(game)
    actions = np.arange(game.actions)
    _require(np.sort(images) == actions, "transform_action: a symmetry must permute the actions")
    _require(images[0] == actions, "transform_action: symmetry 0 must change nothing")
    _require(len(np.unique(images, axis=0)) == len(images), "transform_action: symmetries repeat")


def _check_transform(sample: Positions, generator: np.random.Generator) -> None:
    """Check that the image of a position plays as the position does."""
    game = sample.game
    symmetries = np.arange(len(sample)) % game.symmetries
    for position, symmetry in zip(sample, symmetries, strict=True):
        image = _Fenced(game.state_size, np.int64)
        batches.transform(game.rules, position.states, np.array([symmetry]), image.array)
        image.check("transform", "state_size")
    is_copied = sample.transformed(0).states == sample.states
    _require(is_copied, "transform: symmetry 0 must copy the whole state", sample)

    images = sample.transformed(symmetries)
    moved_actions = action_images(game)[symmetries]  # (positions, actions)
    masks_agree = np.take_along_axis(images.masks(), moved_actions, axis=1) == sample.masks()
    problem = "transform and transform_action: they disagree on the legal moves"
    _require(masks_agree, problem, sample)

    actions = sample.random_moves(generator)
    after = sample[:]
    after.play(actions)
    images.play(moved_actions[np.arange(len(sample)), actions])
    commutes = images.states == after.transformed(symmetries).states
    _require(commutes, "transform and transform_action: they do not commute with play", sample)
    _require(images.totals() == after.totals(), "transform: it changes the totals", sample)


def _check_heuristic(positions: Positions) -> None:
    game = positions.game
    values = np.zeros((len(positions), game.seats), np.int64)
    batches.heuristic(game.rules, positions.states, values)
    in_range = np.abs(values) <= HEURISTIC_LIMIT
    _require(in_range, f"heuristic: it must be within ±{HEURISTIC_LIMIT:,}", positions)
    if game.sides == 2:
        is_zero_sum = values[:, 0] == -values[:, 1]
        _require(is_zero_sum, "heuristic: the values of two sides must sum to zero", positions)


def _check_move_guidance(sample: Positions) -> None:
    """Check `move_priority`, `advice` and `forcing_bits` on every legal move."""
    game = sample.game
    rows, actions = np.nonzero(sample.masks())
    actions = np.ascontiguousarray(actions)
    before = sample[rows]  # One position for each legal move.

    scores = np.zeros(len(before), np.int64)
    batches.move_priority(game.rules, before.states, actions, scores)
    in_range = (scores >= 0) & (scores <= HEURISTIC_LIMIT)
    _require(in_range, f"move_priority: it must be from 0 to {HEURISTIC_LIMIT:,}", before)
    if game.has_advice:  # Any integer will do, so this only checks that it runs.
        batches.advice(game.rules, before.states, actions, scores)

    after = before[:]
    after.play(actions)
    movers_gains = before.mover_first(after.totals() - before.totals())[:, 0]
    forcing = _move_sets(sample, batches.forcing_bits)
    gains = np.zeros_like(forcing)
    gains[rows, actions] = movers_gains > 0
    problem = "forcing_bits: each must be legal, and raise the mover's total"
    _require(gains | ~forcing, problem, sample)


def _check_features(
    sample: Positions, function: str, layout: PatternFeatures | MoveKindFeatures
) -> None:
    """Check that `features` or `board_features` keeps to its layout."""
    game = sample.game
    if isinstance(layout, PatternFeatures):
        number_count = layout.move_flags * game.actions
        code_count = layout.patterns
        code_bound = layout.table_size
    else:
        number_count = layout.blocks * layout.block_numbers
        code_count = layout.aspects * game.actions
        code_bound = layout.kinds

    write_features = getattr(batches, function)
    for position in sample:
        numbers = _Fenced(number_count, np.float32)
        codes = _Fenced(code_count, CODE, filling=-1)
        write_features(game.rules, position.states, numbers.array, codes.array)
        numbers.check(function, "numbers")
        codes.check(function, "codes")
        in_range = (codes.array >= 0) & (codes.array < code_bound)
        _require(in_range, f"{function}: it must set every code, below {code_bound}", position)


def _check_afterstates(sample: Positions, generator: np.random.Generator) -> None:
    game = sample.game
    for position, action in zip(sample, sample.random_moves(generator), strict=True):
        numbers = _Fenced(game.afterstate_numbers, np.float32)
        seats = np.zeros(1, np.int64)
        batches.afterstate(game.rules, position.states, np.array([action]), numbers.array, seats)
        numbers.check("afterstate", "afterstate_numbers")
        _require(0 <= seats[0] < game.seats, "afterstate: it must return a seat", position)


def _check_notation(game: Game) -> None:
    actions = list(range(game.actions))
    try:
        parsed = game.parse_moves(game.format_moves(actions))
    except ValueError as error:
        raise ValueError(f"parse_move: it refuses what format_move wrote: {error}") from None
    _require(parsed == actions, "parse_move: it must give back the action that format_move wrote")


def _check_drawing(positions: Positions) -> None:
    game = positions.game
    for position in positions:
        scene = still_scene(position)
        _require(isinstance(game.draw_text(scene.state), str), "draw_text: it must give a string")

        picture = game.draw_picture(scene)
        is_rgb = picture.dtype == np.uint8 and picture.shape[2:] == (3,)
        _require(is_rgb, "draw_picture: it must give uint8 (height, width, 3)")

        if tabletop := game.lay_out(scene):
            legal = set(np.flatnonzero(position.masks()).tolist())
            _require(legal <= tabletop.landings.keys(), "lay_out: a legal move has no landing")
            _require(len(tabletop.seats) == game.seats, "lay_out: it needs a Seat for each seat")
