"""What every game must do, whatever its rules."""

import numpy as np
import pytest
from pettingzoo.test import api_test, seed_test

from fourfold.envs import BoardGameEnv, Positions, get_game
from fourfold.envs.kernels.randomness import make_streams
from fourfold.envs.positions import action_images

from .. import third_game  # noqa: F401
from ..helpers import random_positions
from ..reference import GAMES

pytestmark = pytest.mark.parametrize("name", [*GAMES, "race"])


# PettingZoo gives this advice to every masked board game but exempts its own by name.
@pytest.mark.filterwarnings("ignore:Observation", "ignore:Action mask numpy array is all zeros")
@pytest.mark.parametrize("first_player", [0, "random"])
def test_pettingzoo_accepts_the_env(name, first_player):
    api_test(BoardGameEnv(name, first_player), num_cycles=100)
    seed_test(lambda: BoardGameEnv(name, first_player))


def test_games_end_in_time_with_rewards_that_sum_to_zero(name):
    game = get_game(name)
    positions = Positions.start(game, 500)
    for ply in range(game.max_moves):
        assert positions.masks().any(axis=1).all()
        positions.play(positions.random_moves(make_streams(ply, len(positions))))
        assert np.allclose(positions.rewards().sum(axis=1), 0)
        positions = positions[~positions.over]
    assert len(positions) == 0


def test_an_observation_holds_the_whole_position(name):
    positions = random_positions(name, 300)
    restored = Positions.from_observations(positions.game, positions.observations())
    assert (restored.players == 0).all()
    assert np.array_equal(restored.masks(), positions.masks())
    movers, actions = positions.players, positions.random_moves(make_streams(0, 300))
    positions.play(actions)
    restored.play(actions)
    assert np.array_equal(restored.observations(0), positions.observations(movers))
    assert np.array_equal(restored.rewards()[:, 0], positions.rewards()[np.arange(300), movers])


def test_every_symmetry_commutes_with_play(name):
    game = get_game(name)
    count = max(200, 10 * game.symmetries)
    positions, symmetries = random_positions(name, count), np.arange(count) % game.symmetries
    table = action_images(game)
    assert len(np.unique(table, axis=0)) == game.symmetries
    assert table[0].tolist() == list(range(game.actions))

    images = positions.transformed(symmetries)
    assert np.array_equal(
        np.take_along_axis(images.masks(), table[symmetries], 1), positions.masks()
    )
    actions = positions.random_moves(make_streams(0, count))
    positions.play(actions)
    images.play(table[symmetries, actions])
    assert np.array_equal(images.states, positions.transformed(symmetries).states)
    assert np.array_equal(images.totals(), positions.totals())


def test_notation_round_trips(name):
    game = get_game(name)
    actions = list(range(game.actions))
    assert [game.parse_move(m) for m in game.split_moves(game.format_moves(actions))] == actions


def test_random_moves_are_uniform_over_the_legal_ones(name):
    position = random_positions(name, 20)[[0]]
    legal = np.flatnonzero(position.masks()[0])
    draws = 400 * len(legal)
    moves = position[[0] * draws].random_moves(make_streams(0, draws))
    found, counts = np.unique(moves, return_counts=True)
    assert found.tolist() == legal.tolist()
    assert np.abs(counts - 400).max() < 100  # Five standard deviations.
