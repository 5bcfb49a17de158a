"""The parallel environment."""

import copy

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test, state_test

from fourfold.envs import BoardGameEnv, ParallelBoardGameEnv, connect_four_v0, four_by_four_v0

from ...reference import GAMES, lively_move, reference_for


@pytest.mark.filterwarnings("ignore:.*forfeits", "ignore:State", "ignore:Environment's")
@pytest.mark.parametrize("name", GAMES)
@pytest.mark.filterwarnings("ignore:reset.. ignores the unknown reset option")
def test_pettingzoo_accepts_it(name):
    parallel_api_test(ParallelBoardGameEnv(name, first_player="random"), num_cycles=100)
    parallel_seed_test(lambda: ParallelBoardGameEnv(name, first_player="random"))
    state_test(BoardGameEnv(name), ParallelBoardGameEnv(name))


@pytest.mark.parametrize("name", GAMES)
def test_only_the_active_seat_moves_and_every_seat_is_paid(name):
    env, reference = ParallelBoardGameEnv(name), reference_for(name)
    random = np.random.default_rng(0)
    observations, infos = env.reset()
    while env.agents:
        for seat, agent in enumerate(env.agents):
            assert infos[agent]["active"] == (seat == reference.player)
            assert observations[agent]["action_mask"].any() == infos[agent]["active"]
            assert np.array_equal(observations[agent]["observation"], reference.observation(seat))
        action = lively_move(reference, random)
        actions = dict.fromkeys(env.agents, "ignored") | {f"player_{reference.player}": action}
        reference.play(action)
        observations, rewards, terminated, truncated, infos = env.step(actions)
        assert set(terminated.values()) == {reference.over}
        assert not any(truncated.values())
        assert reference.over or not any(rewards.values())
    assert list(rewards.values()) == pytest.approx(reference.rewards())
    assert not any(info["active"] for info in infos.values())
    assert not any(each["action_mask"].any() for each in observations.values())


def test_points_are_paid_once():
    env = pettingzoo.make("parallel", "fourfold/four_by_four-v0", mode="teams", reward="points")
    env.reset(options={"moves": "Ra1 Gb1 Ba2"})
    assert list(env.step({"player_3": 201})[1].values()) == [0, 1, 0, 1]
    assert list(env.step({"player_0": 63})[1].values()) == [0, 0, 0, 0]


def test_bad_input_leaves_it_usable():
    env = connect_four_v0.parallel_env()
    with pytest.raises(RuntimeError, match=r"call reset\(\)"):
        env.step({"player_0": 0})
    env.reset()
    for actions, message in [
        ({"player_1": 0}, "one for player_0"),
        ([0, 0], "must be a dict"),
        ({"player_0": 7}, "from 0 to 6"),
    ]:
        with pytest.raises(ValueError, match=message):
            env.step(actions)
    copy.copy(env).step({"player_0": 0})
    env.step({"player_0": 3})
    assert env.moves == "4"
    with pytest.raises(ValueError, match="did you mean 'mode'"):
        four_by_four_v0.parallel_env(mod="teams")
