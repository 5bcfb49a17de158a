"""Code that was written for PettingZoo's `connect_four_v3`, run on it and on ours."""

import copy

import numpy as np
import pytest
from gymnasium.spaces import flatten
from pettingzoo.classic.connect_four import connect_four as theirs
from pettingzoo.utils import BaseWrapper, TerminateIllegalWrapper

from fourfold.envs import connect_four_v0 as ours, four_by_four_v0


class MoveLimit(BaseWrapper):
    def step(self, action):
        super().step(action)
        if np.count_nonzero(self.unwrapped.board) == 5:
            self.unwrapped.truncations = dict.fromkeys(self.agents, True)


def transcript(env, moves="4453321"):
    env.reset()
    lines, moves = [], iter(moves)
    for agent in env.agent_iter():
        seen, *rest, _ = env.last()
        flat = flatten(env.observation_space(agent), seen).tolist()
        lines.append((agent, flat, rest, env.board, env.unwrapped._legal_moves()))
        lines[-1] = copy.deepcopy(lines[-1])
        env.step(None if any(rest[1:]) else int(next(moves)) - 1)
    return lines


def test_a_wrapper_may_truncate():
    assert transcript(MoveLimit(ours.env())) == transcript(MoveLimit(theirs.env()))


def test_their_wrapper_may_end_the_game_on_an_illegal_move():
    found = [
        transcript(TerminateIllegalWrapper(each.raw_env(), -1), "1111111")
        for each in (ours, theirs)
    ]
    assert found[0] == found[1]


def test_a_subclass_may_change_the_observation():
    def mirrored(module):
        class Mirrored(module.raw_env):
            def observe(self, agent):
                seen = super().observe(agent)
                return seen | {"observation": seen["observation"][:, ::-1]}

        return Mirrored(None, 3)

    assert transcript(env := mirrored(ours), "1212121") == transcript(mirrored(theirs), "1212121")
    assert env.check_for_winner()


def test_a_frame_has_the_size_that_is_asked_for():
    env = ours.env(render_mode="rgb_array", screen_scaling=2)
    env.reset()
    assert env.render().shape == (172, 198, 3)


def test_a_change_to_the_board_is_never_ignored():
    env = ours.env()
    with pytest.raises(AttributeError, match="use reset"):
        env.board = [0] * 42
    with pytest.raises(TypeError, match="use reset"):
        env.board[3] = 1
    for own in (env.board[:], env.board.copy(), copy.deepcopy(env.board)):
        own[3] = 1


def test_4_par_4_keeps_the_order_of_its_space():
    assert list(four_by_four_v0.env().observation_space("player_0")) == [
        "observation",
        "action_mask",
    ]
