"""The environments, move for move, against the literal rules and against PettingZoo's own game."""

import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from pettingzoo.classic.connect_four import connect_four

from fourfold.envs import BoardGameEnv, connect_four_v0, get_game

from ..reference import GAMES, MODES, lively_move, reference_for


def play_side_by_side(name, chance, reward="outcome"):
    first = chance.randrange(get_game(name).seats)
    env, reference = BoardGameEnv(name, first, reward), reference_for(name, first)
    env.reset()
    while not reference.over:
        assert env.agent_selection == f"player_{reference.player}"
        assert not any(env.terminations.values())
        for seat, agent in enumerate(env.agents):
            seen = env.observe(agent)
            assert seen["observation"].tolist() == reference.observation(seat)
            legal = reference.legal() if seat == reference.player else []
            assert np.flatnonzero(seen["action_mask"]).tolist() == legal

        before, action = reference.totals(), lively_move(reference, chance)
        env.step(action)
        reference.play(action)
        if reward == "points":
            expected = np.subtract(reference.totals(), before).tolist()
        else:
            expected = reference.rewards() if reference.over else [0] * reference.seats
        assert list(env.rewards.values()) == pytest.approx(expected)
        if name != "connect_four":
            for info in env.infos.values():
                assert info["scores"].tolist() == reference.points
                assert info["totals"].tolist() == reference.totals()
    assert all(env.terminations.values())
    assert env.state().tolist() == reference.observation(0)
    return reference


@pytest.mark.parametrize("name", [*GAMES, "four_by_four:teams+one_point_per_move"])
@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(seed=st.integers(0, 2**32))
def test_any_game_follows_the_rules(name, seed):
    play_side_by_side(name, random.Random(seed))


@pytest.mark.parametrize("mode", MODES)
def test_points_are_paid_through_every_kind_of_event(mode):
    chance, events = random.Random(0), Counter()
    for _ in range(6):
        events += play_side_by_side(f"four_by_four:{mode}", chance, "points").events
    assert events.keys() == {"cover up", "cover down", "several groups", "skip"}


@pytest.mark.filterwarnings("ignore:player_. forfeits")
@pytest.mark.parametrize("masked", [True, False])
def test_connect_four_equals_pettingzoos(masked):
    ours, theirs, chance = connect_four_v0.env(), connect_four.env(), random.Random(0)
    assert ours.possible_agents == theirs.possible_agents
    for agent in ours.possible_agents:
        assert ours.observation_space(agent) == theirs.observation_space(agent)
        assert ours.action_space(agent) == theirs.action_space(agent)

    for _ in range(100):
        ours.reset()
        theirs.reset()
        for agent, their_agent in zip(ours.agent_iter(), theirs.agent_iter(), strict=True):
            assert agent == their_agent
            assert ours.rewards == theirs.rewards
            assert ours.terminations == theirs.terminations
            assert ours.infos == theirs.infos
            assert ours.last()[1] == theirs.last()[1]
            # PettingZoo also calls a forfeit a truncation, which would make learners bootstrap.
            assert not masked or ours.truncations == theirs.truncations
            for observer in ours.possible_agents:
                for key, array in theirs.observe(observer).items():
                    np.testing.assert_array_equal(ours.observe(observer)[key], array, strict=True)
            choices = np.flatnonzero(ours.observe(agent)["action_mask"]) if masked else range(7)
            action = None if ours.terminations[agent] else chance.choice(list(choices))
            ours.step(action)
            theirs.step(action)
