"""An agent with `act` and no `act_batch` may remember its game, so it is shown only one."""

import threading

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import SyncVectorEnv

from fourfold.agents import AgentError, GymEnv, GymVectorEnv

GAME = "connect_four"
ID = "fourfold/ConnectFour-v0"


class Remembers:
    """Raises if a board neither starts a game nor follows from its own last move."""

    def __init__(self, *_):
        self.last = None

    def act(self, observation):
        board = observation["observation"]
        if self.last is not None and board[..., 0].any():
            assert (board >= self.last).all()
            assert board.sum() == self.last.sum() + 2
        self.last = board
        return observation["action_mask"].argmax()


class RemembersUntilReset(Remembers):
    def reset(self, seed):
        self.last = None
        self.random = np.random.default_rng(seed)

    def act(self, observation):
        assert (self.last is None) == (not observation["observation"][..., 0].any())
        super().act(observation)
        return self.random.choice(np.flatnonzero(observation["action_mask"]))


THE_ONLY_ONE = Remembers()


def always_the_same(*_):
    return THE_ONLY_ONE


def play(envs, steps=30):
    random = np.random.default_rng(0)
    observations, info = envs.reset(seed=0)
    seen = [observations]
    for _ in range(steps):
        masks = info["action_mask"]
        observations, *_, info = envs.step((masks * (1 + random.random(masks.shape))).argmax(1))
        seen.append(observations.copy())
    return seen


@pytest.mark.parametrize("kind", [Remembers, RemembersUntilReset])
@pytest.mark.parametrize("by_name", [False, True])
@pytest.mark.parametrize("vectorisation", ["vector_entry_point", "sync"])
def test_each_game_has_an_agent_to_itself(kind, by_name, vectorisation):
    agent = f"python:{__name__}:{kind.__name__}" if by_name else kind()
    play(gymnasium.make_vec(ID, 5, vectorisation, opponent=[agent, "random"], seat="random"))


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_vector_env_plays_the_games_of_single_envs(mode):
    vector = GymVectorEnv(GAME, 4, opponent=RemembersUntilReset(), autoreset_mode=mode)
    makers = [lambda: GymEnv(GAME, opponent=RemembersUntilReset())] * 4
    np.testing.assert_equal(play(vector), play(SyncVectorEnv(makers, autoreset_mode=mode)))


def test_a_single_env_uses_the_object_itself_whenever_it_is_free():
    agent = Remembers()
    first, second = (GymEnv(GAME, opponent=agent) for _ in range(2))
    first.reset()
    for _ in range(4):
        first.step(6)
    assert first.moves == "7171717"
    second.reset()
    second.step(3)
    assert agent.last.sum() == 1


def test_a_change_to_the_object_reaches_the_next_games():
    agent = Remembers()
    envs = GymVectorEnv(GAME, 2, opponent=agent, seat=1)
    envs.reset()
    agent.act = lambda observation: 6
    assert envs.reset()[0][:, -1, 6, 1].all()


def test_a_failed_reset_leaves_each_game_its_agent():
    agent = Remembers()
    envs = GymVectorEnv(GAME, 2, opponent=agent, seat=1)
    envs.reset()
    agent.act = lambda observation: 9
    with pytest.raises(AgentError):
        envs.reset()
    envs.step([3, 4])


def test_an_agent_that_cannot_be_had_twice_is_refused():
    locked = Remembers()
    locked.lock = threading.Lock()
    unseeded = Remembers()
    unseeded.random = np.random.default_rng(0)
    with_env = Remembers()
    with_env.env = GymEnv(GAME)
    for agent, reason in [
        (with_env, "holds an environment"),
        (locked, "cannot be copied"),
        (unseeded, "the same random numbers"),
        (f"python:{__name__}:always_the_same", "only one such object"),
    ]:
        with pytest.raises(ValueError, match=f"has no act_batch.*{reason}"):
            GymVectorEnv(GAME, 2, opponent=agent)
        GymEnv(GAME, opponent=agent, seat=1).reset()
