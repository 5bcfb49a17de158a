"""Network features say what the literal rules imply, and name no colour or cell."""

import copy
import itertools
import math
import random

import numpy as np
import pytest

from fourfold.agents import make_network
from fourfold.agents.networks.build import build_network
from fourfold.agents.networks.config import NetworkConfig
from fourfold.envs import Positions, get_game
from fourfold.envs.connect_four import features as line
from fourfold.envs.connect_four.rules import LINES
from fourfold.envs.four_by_four import afterstates as after, board_features as board
from fourfold.envs.four_by_four.features import FIRST_QUIET_KIND, FIRST_SCORING_KIND
from fourfold.envs.positions import action_images

from ..helpers import random_positions
from ..reference import CELLS, GAMES, GROUPS_AT, lively_move, reference_for


def features_through_a_game(name, seed, **settings):
    game, reference, chance = get_game(name), reference_for(name), random.Random(seed)
    network, position = make_network(game, **settings), Positions.start(game)
    while not reference.over:
        numbers, codes = network.inputs(position)
        yield reference, numbers[0], codes[0]
        action = lively_move(reference, chance)
        reference.play(action)
        position.play(action)


def can_win(reference):
    return any(reference.after(column).winner is not None for column in reference.legal())


def forks(reference, column):
    after = reference.after(column)
    return not after.over and all(can_win(after.after(reply)) for reply in after.legal())


@pytest.mark.parametrize("seed", range(8))
def test_connect_four_flags_say_what_the_next_moves_would_do(seed):
    for reference, numbers, _ in features_through_a_game("connect_four", seed):
        passed = copy.deepcopy(reference)
        passed.player = 1 - passed.player
        for column in reference.legal():
            flags, after = numbers.reshape(7, -1)[column], reference.after(column)
            assert flags[line.WINS] == (after.winner is not None)
            assert flags[line.BLOCKS] == (passed.after(column).winner is not None)
            if column in after.legal():
                assert flags[line.GIVES_WIN_AWAY] == (after.after(column).winner is not None)
            if not can_win(reference) and len(reference.board) < 40:
                assert flags[line.FORKS] == forks(reference, column)


def literal_patterns(grid, playable):
    """What each pattern should tell apart, or None if it should have no row.

    `grid` is (height, column): 1 for the mover's tokens, and 2 for the other's.
    """
    lines = [[divmod(bit, 8) for bit in bits] for bits in LINES.tolist()]

    def prospect(cell, owner):
        held = [[grid[each] for each in cells if grid[each]] for cells in lines if cell in cells]
        return max([len(tokens) - 1 for tokens in held if set(tokens) == {owner}], default=0)

    cells = list(np.ndindex(6, 7))
    prospects = {cell: (prospect(cell, 1), prospect(cell, 2)) for cell in cells if not grid[cell]}
    for each in lines:
        tokens = [grid[cell] or 3 * (cell in playable) for cell in each]
        yield None if {1, 2} <= set(tokens) else tuple(tokens)
    for column in range(7):
        free = [height for height in range(6) if not grid[height, column]]
        wins = [
            [height for height in free if prospects[height, column][who] == 2] for who in (0, 1)
        ]
        yield tuple(min(heights, default=6) for heights in (free, *wins))
    for height, column in cells:
        stack = prospects.get((height, column), (0, 0)) + prospects.get(
            (height + 1, column), (0, 0)
        )
        yield stack if any(stack) and not grid[height, column] else None


def test_connect_four_has_one_row_for_each_state_of_each_pattern():
    positions, meanings, rows = random_positions("connect_four", 300), {}, {}
    network = build_network(positions.game, NetworkConfig.default(positions.game), 0)
    for observation, codes in zip(
        positions.observations(), network.inputs(positions)[1], strict=True
    ):
        grid = (observation @ [1, 2])[::-1]
        playable = {(np.count_nonzero(grid[:, column]), column) for column in range(7)}
        states = literal_patterns(grid, playable)
        for pattern, (state, code) in enumerate(zip(states, codes, strict=True)):
            meaning = state and (pattern, np.count_nonzero(grid) % 2, state)
            assert (code == 0) == (state is None)
            assert meanings.setdefault(code, meaning) == meaning
            assert rows.setdefault(meaning, code) == code
    assert 3000 < len(meanings) <= max(meanings) < line.LAYOUT.table_size


def takers_of_spots_opened(reference, colour, cell):
    """One bit for each distance from the mover at which a seat would be first to get a spot."""
    takers = 0
    for missing in {0, 1, 2, 3} - {colour}:
        opened = spots_opened(reference, colour, cell, missing)
        seats = [(reference.player + step + 1) % reference.seats for step in range(reference.seats)]
        holders = [place for place, seat in enumerate(seats) if reference.reserves[seat][missing]]
        if opened and holders:
            takers |= 1 << holders[0]
    return takers


@pytest.mark.parametrize("mode", ["duel", "good_neighbour", "teams"])
def test_four_by_four_kinds_give_points_and_takers(mode):
    chance, seen = random.Random(0), set()
    for reference, _, codes in features_through_a_game(f"four_by_four:{mode}", 0):
        for action in chance.sample(reference.legal(), min(25, len(reference.legal()))):
            kind = codes[action // 64, action % 64]
            if points := reference.scores(action):
                assert (kind - FIRST_SCORING_KIND) // 12 == min(points, 3) - 1
            else:
                takers = takers_of_spots_opened(reference, action // 64, CELLS[action % 64])
                assert (kind - FIRST_QUIET_KIND) >> 2 == takers
                seen.add(takers)
    assert len(seen) > 2


@pytest.mark.parametrize("name", GAMES[1:])
def test_four_by_four_networks_respect_every_symmetry(name):
    positions = random_positions(name, 384)
    game, symmetries = positions.game, np.arange(384) % 192
    network = build_network(game, NetworkConfig.default(game), 0)
    logits, values = network.evaluate(positions)
    image_logits, image_values = network.evaluate(positions.transformed(symmetries))
    image_logits = np.take_along_axis(image_logits, action_images(game)[symmetries], 1)
    assert np.allclose(image_logits * positions.masks(), logits * positions.masks(), atol=1e-5)
    assert np.allclose(image_values, values, atol=1e-5)


@pytest.mark.parametrize("name", GAMES)
def test_features_depend_only_on_the_movers_view(name):
    positions = random_positions(name, 200)
    network = build_network(positions.game, NetworkConfig.default(positions.game), 0)
    restored = Positions.from_observations(positions.game, positions.observations())
    for direct, through_observation in zip(
        *map(network.inputs, (positions, restored)), strict=True
    ):
        assert np.array_equal(direct, through_observation)


def spots_opened(reference, colour, cell, other):
    """Each cell where `other` could score with a new pawn of `colour` on `cell`."""
    reference.face_up[cell] = colour
    spots = {
        spot
        for group in GROUPS_AT[cell]
        for spot in set(group) - {cell}
        if reference.may_place(other, spot) and group in reference.scored_groups(other, spot)
    }
    del reference.face_up[cell]
    return spots


def cells_prepared(reference, colour, cell, other, third):
    """The quiet moves of `third` that would open the fourth colour only after this move."""
    (fourth,) = {0, 1, 2, 3} - {colour, other, third}
    shown, cells = reference.face_up, set()
    for group in GROUPS_AT[cell]:
        for partner, later, spot in itertools.permutations(set(group) - {cell}):
            around = [each for each in CELLS if math.dist(each, spot) == 1]
            if (
                shown.get(partner) == other
                and fourth not in map(shown.get, around)
                and reference.may_place(third, later)
                and not reference.scored_groups(third, later)
                and not spots_opened(reference, third, later, fourth)
            ):
                cells.add(later)
    return cells


@pytest.mark.parametrize("mode", ["duel", "good_neighbour"])
def test_board_kinds_say_what_a_move_opens_covers_and_prepares(mode):
    name, chance, seen = f"four_by_four:{mode}", random.Random(0), set()
    first_kind = get_game(name).features.kinds
    for reference, _, codes in features_through_a_game(name, 1, kind="board_kinds"):
        seats = [(reference.player + 1 + step) % reference.seats for step in range(reference.seats)]
        order = sorted(range(4), key=lambda each: [reference.reserves[it][each] for it in seats])
        pawns = reference.face_up | reference.face_down
        for action in chance.sample(reference.legal(), min(12, len(reference.legal()))):
            colour, cell = action // 64, CELLS[action % 64]
            others = [each for each in order if each != colour]
            for place, other in enumerate(others):
                kind = codes[colour, 64 * (2 + place) + action % 64] - first_kind
                kind -= place * board.OTHER_KINDS
                if reference.scores(action):
                    kind -= board.PREPARING_KINDS + board.OPENING_KINDS
                    assert 0 <= kind < board.SCORING_KINDS
                    assert kind % 2 == (pawns.get(cell) == other)
                elif spots := spots_opened(reference, colour, cell, other):
                    covered = {pawns.get(spot) for spot in spots}
                    ranks = [
                        rank for rank, each in enumerate([*others, colour], 1) if each in covered
                    ]
                    assert (kind - board.PREPARING_KINDS) // 4 == min(ranks, default=0)
                    seen.add(("covers", min(ranks, default=0)))
                else:
                    thirds = [each for each in others if each != other]
                    counts = [
                        len(cells_prepared(reference, colour, cell, other, it)) for it in thirds
                    ]
                    assert 0 <= kind < board.PREPARING_KINDS
                    assert [kind % 4, kind // 4 % 4] == [min(each, 3) for each in counts]
                    seen.add(("prepares", kind % 4))
    assert len(seen) >= 8


def settled(reference, action):
    """After the move, each seat takes the spot with the most groups, and among those a cover."""
    while action is not None:
        reference = reference.after(action)
        taken = reference.face_up | reference.face_down
        spots = [] if reference.over else [it for it in reference.legal() if reference.scores(it)]
        action = max(
            spots, key=lambda it: (reference.scores(it), CELLS[it % 64] in taken), default=None
        )
    return reference


@pytest.mark.parametrize("mode", ["duel", "good_neighbour", "teams"])
def test_an_afterstate_has_the_pawns_and_the_safe_moves_that_the_captures_leave(mode):
    name, chance, captures = f"four_by_four:{mode}", random.Random(3), 0
    reference, position = reference_for(name), Positions.start(name)
    network, seats = make_network(name, kind="afterstates", width=8), reference.seats
    while not reference.over:
        candidates, numbers, places = (each[0] for each in network.inputs(position)[2:])
        assert {*candidates} - {-1} <= {*reference.legal()}
        assert len({*candidates} - {-1}) == min(8, len(reference.legal()))
        if np.sum(reference.reserves) > after.ENDGAME_PAWNS:
            assert not numbers.any()
        elif not (end := settled(reference, candidates[0])).over:
            captures += end.points != reference.after(candidates[0]).points
            assert places[0].tolist() == [
                (reference.player + it - end.player) % seats for it in range(seats)
            ]
            by_seat = numbers[0, 4 * after.COLOUR_NUMBERS :].reshape(seats, -1)
            pawns = np.roll(np.sum(end.reserves, axis=1), -end.player)
            assert (2 * by_seat[:, after.SEAT_NUMBERS - 8]).tolist() == pawns.tolist()
            rivals = sum(1 << it for it in range(seats) if (it + 1) % len(end.sides))
            safe = [
                takers_of_spots_opened(end, it // 64, CELLS[it % 64]) & rivals == 0
                for it in end.legal()
            ]
            assert (3 * by_seat[0, 0]) ** 2 == pytest.approx(sum(safe), abs=1e-3)
        reference.play(action := chance.choice(reference.legal()))
        position.play(action)
    assert captures
