"""Opponents by their odds, and who played."""

import numpy as np
import pytest

from fourfold.agents import GymEnv, GymVectorEnv
from fourfold.envs import Positions

from ...training.selfplay.test_opponents import First, Last

THREE, TEAMS = "four_by_four:free_for_all_3", "four_by_four:teams"


@pytest.mark.parametrize(("mixed", "alike"), [(False, 1), (True, 0.75**2 + 0.25**2)])
def test_odds_for_each_game_or_seat(mixed, alike):
    odds = {"random": 3, "minimax:9": 0, "heuristic": 1}
    envs = GymVectorEnv(THREE, 4000, opponent=odds, mixed=mixed)
    for _ in range(2):
        own, *others = envs.reset(seed=0)[1]["opponents"].T
        assert (own == -1).all()
        assert np.bincount(np.ravel(others)) / 8000 == pytest.approx([0.75, 0, 0.25], abs=0.02)
        assert np.mean(others[0] == others[1]) == pytest.approx(alike, abs=0.02)
        envs.set_opponent(odds)  # It stays mixed.


@pytest.mark.parametrize(("name", "partner"), [(THREE, None), (TEAMS, None), (TEAMS, Last())])
def test_each_seat_is_played_by_the_one_that_info_names(name, partner):
    env = GymEnv(name, seat="random", partner=partner)
    env.set_opponent([First(), Last()], mixed=True)
    for seed in range(4):
        info, is_over = env.reset(seed=seed)[1], False
        places, position = info["opponents"], Positions.start(name)
        assert places[info["seat"]] == -1
        assert not partner or places[info["seat"] - 2] == 2
        while not is_over:
            _, _, is_over, _, info = env.step(env.action_masks().argmax())
        assert np.array_equal(info["opponents"], places)
        for move in position.game.parse_moves(env.moves):
            legal = np.flatnonzero(position.masks())
            assert move == legal[-int(places[position.players[0]] > 0)]
            position.play(move)


def test_bad_odds_change_nothing():
    env = GymEnv(THREE, opponent="heuristic")
    for odds in ({}, {"random": 0}, {"random": -1}, {"random": float("nan")}):
        with pytest.raises(ValueError, match=r"at least one|the weight of random"):
            env.set_opponent(odds)
    assert env.opponent == "heuristic"
    assert env.reset(seed=0)[1]["opponents"].tolist() == [-1, 0, 0]
