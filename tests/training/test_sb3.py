"""Stable-Baselines3 as a client."""

import runpy

import numpy as np
import pytest
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import DummyVecEnv

from fourfold.agents import GymEnv
from fourfold.training.sb3 import SB3VecEnv

from ..agents.gym_envs.test_remembering_agents import Remembers
from ..helpers import ROOT
from ..reference import GAMES


# It takes any observation with three axes for an image, and gives advice on those.
@pytest.mark.filterwarnings("ignore:.*forfeits", "ignore:.*image")
@pytest.mark.parametrize("name", GAMES)
def test_it_accepts_the_env(name):
    check_env(GymEnv(name, seat="random"))


@pytest.mark.parametrize("name", ["connect_four", "four_by_four:teams"])
def test_the_vec_env_equals_single_envs_side_by_side(name):
    ours = SB3VecEnv(name, 4, seat="random")
    theirs = DummyVecEnv([lambda: GymEnv(name, seat="random")] * 4)
    assert is_masking_supported(ours)
    for envs in (ours, theirs):
        envs.seed(3)
        envs.set_options({"moves": ours.get_attr("game")[0].format_move(0)})
    np.testing.assert_equal(ours.reset(), theirs.reset())
    for turn in range(40):
        if turn == 5:
            ours.env_method("set_opponent", "minimax:1")
            theirs.env_method("set_opponent", "minimax:1")
        masks = get_action_masks(ours)
        assert np.array_equal(masks, get_action_masks(theirs))
        np.testing.assert_equal(ours.step(masks.argmax(axis=1)), theirs.step(masks.argmax(axis=1)))
        np.testing.assert_equal(ours.reset_infos, theirs.reset_infos)
    with pytest.raises(ValueError, match="all games at once"):
        ours.env_method("set_opponent", "random", indices=0)


def test_maskable_ppo_learns_to_beat_random_play_from_each_seat():
    example = runpy.run_path(ROOT / "examples" / "maskable_ppo.py")
    model = example["train"]()
    assert min(example["win_rate"](model, seat) for seat in (0, 1)) >= 0.75


def test_an_opponent_that_is_assigned_plays_and_other_options_are_refused():
    env = SB3VecEnv("connect_four", 8, seat=1)
    env.set_attr("opponent", "heuristic")
    assert env.reset()[:, -1, 3, 1].all()  # It opens in the centre.
    with pytest.raises(ValueError, match="seat is fixed"):
        env.set_attr("seat", 0)


def test_an_unknown_option_of_reset_is_refused():
    env = SB3VecEnv("connect_four", 2)
    env.set_options({"seat": 1})
    with pytest.raises(ValueError, match="no option 'seat'"):
        env.reset()


def test_an_agent_that_remembers_is_shown_one_game():
    agent = Remembers()
    shared_by_singles = DummyVecEnv([lambda: GymEnv("connect_four", opponent=agent)] * 4)
    random = np.random.default_rng(0)
    for envs in (SB3VecEnv("connect_four", 4, opponent=agent), shared_by_singles):
        envs.reset()
        for _ in range(20):
            envs.step((get_action_masks(envs) * (1 + random.random((4, 7)))).argmax(axis=1))
