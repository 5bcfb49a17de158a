"""What every game must do, whatever its rules."""

import numpy as np
import pytest
from pettingzoo.test import api_test, seed_test

from fourfold.envs import BoardGameEnv, check_game
from fourfold.envs.kernels.randomness import make_streams

from .. import third_game  # noqa: F401
from ..helpers import random_positions
from ..reference import GAMES

pytestmark = pytest.mark.parametrize("name", [*GAMES, "race"])


# PettingZoo gives this advice to every masked board game but exempts its own by name.
@pytest.mark.filterwarnings("ignore:Observation", "ignore:Action mask numpy array is all zeros")
@pytest.mark.filterwarnings("ignore:reset.. ignores the unknown reset option")
@pytest.mark.parametrize("first_player", [0, "random"])
def test_pettingzoo_accepts_the_env(name, first_player):
    api_test(BoardGameEnv(name, first_player), num_cycles=100)
    seed_test(lambda: BoardGameEnv(name, first_player))


def test_it_keeps_the_contract(name):
    check_game(name)


def test_random_moves_are_uniform_over_the_legal_ones(name):
    position = random_positions(name, 20)[[0]]
    legal = np.flatnonzero(position.masks()[0])
    draws = 400 * len(legal)
    moves = position[[0] * draws].random_moves(make_streams(0, draws))
    found, counts = np.unique(moves, return_counts=True)
    assert found.tolist() == legal.tolist()
    assert np.abs(counts - 400).max() < 100  # Five standard deviations.
