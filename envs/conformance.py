"""What every game must do, whatever its rules. Each message starts with the function at fault."""

from typing import Any

import numpy as np

from . import contract
from .canvas import Scene
from .contract import HEURISTIC_LIMIT, OVER, PLAYER, Rules
from .game import Game, MoveKindFeatures, PatternFeatures
from .jit import entry
from .kernels import batches
from .kernels.moves import move_words
from .positions import Positions, action_images
from .registry import get_game

GAMES = 120
GUARDED_GAMES = 6
SAMPLED_POSITIONS = 300
MOST_SUCCESSORS = 20_000
MARGIN = 1024  # Entries on each side of an array, to catch writes beyond it.
FILLINGS = (101, 0)  # What is in an array before a kernel overwrites it.

_NO_CHANCE = "the same call gave two results, but games of chance are not supported"
_OR_CHANCE = ", and draw no random numbers: games of chance are not supported"


def check_game(game: Game | str) -> None:
    """Check a game against the contract, on seeded random games.

    Raises:
        ValueError: It names the function at fault, and shows a position in which it fails.
    """
    game = get_game(game)
    positions, random = check_play(game), np.random.default_rng(0)
    going = positions[~positions.over]
    going = going[random.integers(len(going), size=max(SAMPLED_POSITIONS, 2 * game.symmetries))]
    _check_restore(going, random)
    _check_symmetries(going, random)
    _check_guidance(positions, going[: max(1, MOST_SUCCESSORS // game.actions)])
    for layout in filter(None, (game.features, game.board_features)):
        _check_features(going, layout)
    if game.afterstate_numbers:
        _check_afterstates(going, going.random_moves(random))
    _check_presentation(Positions.concatenate([going[:3], positions[-3:]]))


def check_play(game: Game) -> Positions:
    """The part of `check_game` without which play is not safe. Returns the positions met."""
    _require(hasattr(game, "env_name"), f"{type(game).__name__} needs the attribute env_name")
    random = np.random.default_rng(0)
    for number in range(GUARDED_GAMES):
        _check_writes(game, number % game.seats, random)
    starts = [Positions.start(game, -(-GAMES // game.seats), seat) for seat in range(game.seats)]
    positions, met = Positions.concatenate(starts), []
    for _ in range(game.max_moves + 1):
        met.append(positions[:])
        if not len(positions := positions[~positions.over]):
            break
        _check_legal_moves(positions)
        before, again, moves = positions[:], positions[:], positions.random_moves(random)
        for each in (positions, again):
            batches.play(game.rules, each.states, moves)
        _require(positions.states == again.states, f"play: {_NO_CHANCE}", before)
        _check_turn(positions.states, before)
    else:
        _require(False, f"play: a game goes on past max_moves = {game.max_moves}", met[-1])

    positions = Positions.concatenate(met)
    totals = positions.totals()
    _require(totals == positions.totals(), f"total: {_NO_CHANCE}", positions)
    same = totals == np.roll(totals, game.sides, axis=1)
    _require(same, "total: partners must have the same", positions)
    for seat in range(game.seats):
        seen = positions.observations(seat)
        in_range = (seen >= 0) & (seen <= game.observation_high)
        _require(in_range, "observe: each entry must be from 0 to observation_high", positions)
    return positions


def _require(holds: Any, problem: str, positions: Positions | None = None) -> None:
    """`holds` is one truth, or has any number of them for each position."""
    if not np.all(holds):
        where = ""
        if positions is not None:
            index = np.argwhere(~np.atleast_1d(holds))[0, 0]
            where = f". It fails in:\n{positions.game.draw_text(positions.states[index])}"
        raise ValueError(problem + where)


class _Fenced:
    """An array (1, size) with margins on both sides."""

    def __init__(self, size: int, dtype: type, filling: int = FILLINGS[0]) -> None:
        self._filling, self._whole = filling, np.full(size + 2 * MARGIN, filling, dtype)
        self.array = self._whole[MARGIN:-MARGIN].reshape(1, size)

    def check(self, function: str, what: str) -> None:
        intact = np.r_[self._whole[:MARGIN], self._whole[-MARGIN:]] == self._filling
        _require(intact, f"{function}: it writes beyond the {self.array.size} entries of {what}")


def _check_writes(game: Game, first_player: int, random: np.random.Generator) -> None:
    rules, size = game.rules, game.observation_high.size
    state, clean = (_Fenced(game.state_size, np.int64, filling) for filling in FILLINGS)
    for each in (state, clean):
        batches.start(rules, each.array, first_player)
        each.check("start", "state_size")
    _require(state.array == clean.array, f"start: it must overwrite the whole state{_OR_CHANCE}")
    batches.start(rules, starts := clean.array.repeat(GAMES, axis=0), first_player)
    _require(starts == clean.array, f"start: {_NO_CHANCE}")
    _require(state.array[0, PLAYER] == first_player, "start: PLAYER must be first_player")
    _require(state.array[0, OVER] == 0, "start: OVER must be 0")
    position = Positions(game, state.array)
    for _ in range(game.max_moves):
        seen = [_Fenced(size, np.int8, filling) for filling in FILLINGS]
        for each in seen:
            batches.observe(rules, state.array, position.players, each.array)
            each.check("observe", "observation_high")
        problem = f"observe: it must overwrite every entry{_OR_CHANCE}"
        _require(seen[0].array == seen[1].array, problem, position)
        if position.over[0]:
            break
        _check_legal_moves(before := position[:])
        batches.play(rules, state.array, position.random_moves(random))
        state.check("play", "state_size")
        _check_turn(state.array, before)


def _check_turn(states: np.ndarray, before: Positions) -> None:
    is_seat = (states[:, PLAYER] >= 0) & (states[:, PLAYER] < before.game.seats)
    _require(is_seat, "play: it must leave PLAYER at a seat, even at the end", before)
    _require(np.isin(states[:, OVER], (0, 1)), "play: it must leave OVER at 0 or 1", before)


def _move_sets(positions: Positions, write: Any) -> np.ndarray:
    """`bool` (positions, 64 * words), so that bits past the last action show too."""
    words = np.zeros((len(positions), move_words(positions.game.rules)), np.int64)
    write(positions.game.rules, positions.states, words)
    return np.unpackbits(words.view(np.uint8), axis=1, bitorder="little") != 0


def _check_legal_moves(going: Positions) -> None:
    legal, actions = _move_sets(going, _write_legal), going.game.actions
    _require(legal == _move_sets(going, _write_legal), f"legal_bits: {_NO_CHANCE}", going)
    _require(~legal[:, actions:], f"legal_bits: it has moves beyond the {actions} actions", going)
    problem = "legal_bits: there is no legal move, but play has neither set OVER nor skipped a seat"
    _require(legal.any(axis=1), problem, going)


def _check_restore(going: Positions, random: np.random.Generator) -> None:
    game, seen = going.game, going.observations()
    states = np.zeros_like(going.states)
    for index, observation in enumerate(seen.reshape(len(seen), 1, -1)):
        state = _Fenced(game.state_size, np.int64)
        state.array[:] = 0
        refused = batches.restore(game.rules, observation, state.array) >= 0
        state.check("restore", "state_size")
        _require(not refused, "restore: it refuses what observe wrote", going[index])
        states[index] = state.array
    _require(states[:, [PLAYER, OVER]] == 0, "restore: it must set PLAYER and OVER to 0", going)
    restored, after, movers = Positions(game, states), going[:], going.players
    problem = "restore: it gives another position than observe showed, from the mover's seat"
    _require(restored.observations() == seen, problem, going)
    _require(restored.masks() == going.masks(), f"{problem}, with other legal moves", going)
    after.play(actions := going.random_moves(random))
    restored.play(actions)
    problem += ", as the next move shows"
    _require(restored.observations(0) == after.observations(movers), problem, going)
    _require(restored.rewards() == going.mover_first(after.rewards()), problem, going)


def _check_symmetries(going: Positions, random: np.random.Generator) -> None:
    game, table = going.game, action_images(going.game)
    symmetries, actions = np.arange(len(going)) % game.symmetries, np.arange(game.actions)
    _require(np.sort(table) == actions, "transform_action: a symmetry must permute the actions")
    _require(table[0] == actions, "transform_action: symmetry 0 must change nothing")
    _require(len(np.unique(table, axis=0)) == len(table), "transform_action: symmetries repeat")
    for symmetry, state in zip(symmetries[:, None], going.states[:, None], strict=True):
        image = _Fenced(game.state_size, np.int64)
        batches.transform(game.rules, state, symmetry, image.array)
        image.check("transform", "state_size")
    same = going.transformed(0).states == going.states
    _require(same, "transform: symmetry 0 must copy the whole state", going)

    images, after = going.transformed(symmetries), going[:]
    same = np.take_along_axis(images.masks(), table[symmetries], 1) == going.masks()
    _require(same, "transform and transform_action: they disagree on the legal moves", going)
    after.play(moves := going.random_moves(random))
    images.play(table[symmetries, moves])
    same = images.states == after.transformed(symmetries).states
    _require(same, "transform and transform_action: they do not commute with play", going)
    _require(images.totals() == after.totals(), "transform: it changes the totals", going)


def _check_guidance(positions: Positions, going: Positions) -> None:
    game, limit = going.game, HEURISTIC_LIMIT
    values = np.zeros((len(positions), game.seats), np.int64)
    _write_heuristics(game.rules, positions.states, values)
    _require(np.abs(values) <= limit, f"heuristic: it must be within ±{limit:,}", positions)
    balanced = (values[:, 0] == -values[:, 1]) | (game.sides > 2)
    _require(balanced, "heuristic: the values of two sides must sum to zero", positions)

    rows, actions = np.nonzero(going.masks())
    before, after, priorities = going[rows], going[rows], np.zeros(len(rows), np.int64)
    _write_priorities(game.rules, before.states, actions.copy(), priorities)
    in_range = (priorities >= 0) & (priorities <= limit)
    _require(in_range, f"move_priority: it must be from 0 to {limit:,}", before)
    if game.has_advice:
        _write_advice(game.rules, before.states, actions.copy(), priorities)

    after.play(actions)
    forcing = _move_sets(going, _write_forcing)
    forcing[rows, actions] &= before.mover_first(after.totals() - before.totals())[:, 0] <= 0
    _require(~forcing, "forcing_bits: each must be legal, and raise the mover's total", going)


def _check_features(going: Positions, layout: PatternFeatures | MoveKindFeatures) -> None:
    game = going.game
    if isinstance(layout, PatternFeatures):
        sizes, bound = (layout.move_flags * game.actions, layout.patterns), layout.table_size
    else:
        sizes = layout.blocks * layout.block_numbers, layout.aspects * game.actions
        bound = layout.kinds
    for position in going:
        numbers, codes = _Fenced(sizes[0], np.float32), _Fenced(sizes[1], contract.CODE, -1)
        batches.features(game.rules, position.states, numbers.array, codes.array)
        numbers.check("features", "numbers")
        codes.check("features", "codes")
        in_range = (codes.array >= 0) & (codes.array < bound)
        _require(in_range, f"features: it must set every code, below {bound}", position)


def _check_afterstates(going: Positions, actions: np.ndarray) -> None:
    game = going.game
    for position, action in zip(going, actions.tolist(), strict=True):
        numbers = _Fenced(game.afterstate_numbers, np.float32)
        seat = _afterstate(game.rules, position.states[0], action, numbers.array[0])
        numbers.check("afterstate", "afterstate_numbers")
        _require(0 <= seat < game.seats, "afterstate: it must return a seat", position)


@entry
def _afterstate(rules: Rules, state: np.ndarray, action: int, numbers: np.ndarray) -> int:
    return contract.afterstate(rules, state, action, numbers)


def _check_presentation(positions: Positions) -> None:
    game, actions = positions.game, list(range(positions.game.actions))
    try:
        read = game.parse_moves(game.format_moves(actions))
    except ValueError as error:
        raise ValueError(f"parse_move: it refuses what format_move wrote: {error}") from None
    _require(read == actions, "parse_move: it must give back the action that format_move wrote")
    for position in positions:
        scene = Scene(position.states[0], position.states[0], None, "")
        _require(isinstance(game.draw_text(scene.state), str), "draw_text: it must give a string")
        picture = game.draw_picture(scene)
        is_rgb = (picture.dtype, picture.shape[2:]) == (np.uint8, (3,))
        _require(is_rgb, "draw_picture: it must give uint8 (height, width, 3)")
        if tabletop := game.lay_out(scene):
            legal = set(np.flatnonzero(position.masks()).tolist())
            _require(legal <= tabletop.landings.keys(), "lay_out: a legal move has no landing")
            _require(len(tabletop.seats) == game.seats, "lay_out: it needs a Seat for each seat")


@entry
def _write_legal(rules: Rules, states: np.ndarray, words: np.ndarray) -> None:
    for index, word in np.ndindex(words.shape):
        words[index, word] = contract.legal_bits(rules, states[index], word)


@entry
def _write_forcing(rules: Rules, states: np.ndarray, words: np.ndarray) -> None:
    for index, word in np.ndindex(words.shape):
        words[index, word] = contract.forcing_bits(rules, states[index], word)


@entry
def _write_heuristics(rules: Rules, states: np.ndarray, values: np.ndarray) -> None:
    for index, seat in np.ndindex(values.shape):
        values[index, seat] = contract.heuristic(rules, states[index], seat)


@entry
def _write_priorities(rules: Rules, states: np.ndarray, moves: np.ndarray, out: np.ndarray) -> None:
    for index in range(len(states)):
        out[index] = contract.move_priority(rules, states[index], moves[index])


@entry
def _write_advice(rules: Rules, states: np.ndarray, moves: np.ndarray, out: np.ndarray) -> None:
    for index in range(len(states)):
        out[index] = contract.advice(rules, states[index], moves[index])
