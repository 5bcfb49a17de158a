"""`random` makes the moves that it always has, wherever it plays."""

import numpy as np
import pytest

from fourfold.agents import GymVectorEnv, make_agent
from fourfold.agents.base import pick_best
from fourfold.agents.baselines.uniform import RandomAgent
from fourfold.envs import get_game
from fourfold.envs.kernels.randomness import make_streams

from ...helpers import random_positions

GAMES = ["connect_four", "four_by_four:teams"]


@pytest.mark.parametrize("name", GAMES)
def test_it_picks_as_a_tie_between_all_moves_is_broken(name):
    positions, ours, theirs = (
        random_positions(name, 500),
        make_streams(0, 500),
        make_streams(0, 500),
    )
    masks = positions.masks()
    expected = pick_best(positions.game, np.zeros(masks.shape, np.float32), masks, theirs)
    assert np.array_equal(make_agent("random", name).act_on(positions, ours), expected)
    assert np.array_equal(ours, theirs)


class Asked(RandomAgent):
    """An environment must call it, as it does any other agent."""


@pytest.mark.parametrize("name", GAMES)
def test_an_environment_plays_it_as_if_it_asked(name):
    built_in, asked = (
        GymVectorEnv(name, 16, opponent=opponent, seat="random")
        for opponent in ("random", Asked("random", get_game(name)))
    )
    infos, random, endings = built_in.reset(seed=0)[1], np.random.default_rng(0), 0
    asked.reset(seed=0)
    for _ in range(60):
        actions = (infos["action_mask"] + random.random(infos["action_mask"].shape)).argmax(axis=1)
        *arrays, infos = built_in.step(actions)
        assert all(map(np.array_equal, arrays, asked.step(actions)))
        endings += arrays[2].sum()
    assert endings > 16
