"""What all agents share: names, `act`, `act_batch` and seeds."""

import sys

import numpy as np
import pytest

from fourfold.agents import AgentError, BatchAgent, GymEnv, make_agent
from fourfold.envs import get_game
from fourfold.envs.kernels.randomness import make_streams
from fourfold.training import evaluate

from ..helpers import observation_after, random_positions
from ..reference import GAMES

AGENTS = ["random", "heuristic", "mcts:20", "minimax:1", "paranoid:2", "untrained", "untrained@8"]


@pytest.mark.parametrize("name", GAMES)
@pytest.mark.parametrize("agent_name", AGENTS)
def test_moves_are_legal_and_repeat_with_the_seed_on_any_number_of_threads(name, agent_name):
    positions, agent = random_positions(name, 150), make_agent(agent_name, name, seed=3)
    agent.threads = 3
    actions = agent.act_batch(positions.observations(), positions.masks())
    agent.reset(3)
    agent.threads = 1
    assert agent.act_batch(positions.observations(), positions.masks()).tolist() == actions.tolist()
    positions.play(actions)


@pytest.mark.parametrize("agent_name", ["random", "minimax:2"])
def test_a_position_with_its_own_stream_gets_the_same_move_in_any_batch(agent_name):
    positions, agent = random_positions("four_by_four", 40), make_agent(agent_name, "four_by_four")
    together = agent.act_on(positions, make_streams(0, 40))
    later_half = agent.act_on(positions[20:], make_streams(0, 40)[20:])
    assert later_half.tolist() == together[20:].tolist()


@pytest.mark.parametrize("agent_name", AGENTS)
def test_a_narrower_mask_is_respected_and_any_array_type_will_do(agent_name):
    agent, seen = (
        make_agent(agent_name, "connect_four"),
        observation_after("connect_four", "121212"),
    )
    narrow = {"observation": seen["observation"].astype(float), "action_mask": np.arange(7) == 5}
    assert agent.act(narrow) == 5
    assert type(agent.act(seen)) is int
    assert agent.act_batch(np.zeros((0, 6, 7, 2)), np.zeros((0, 7))).shape == (0,)


def test_bad_observations():
    agent, good = make_agent("minimax:2", "connect_four"), observation_after("connect_four", "44")
    floating = good["observation"][::-1]
    for changes, message in [
        ({"observation": np.zeros((7, 6, 2))}, r"shape \(6, 7, 2\)"),
        ({"observation": 2 * good["observation"]}, "values that connect_four never shows"),
        ({"observation": np.full((6, 7, 2), np.nan)}, "values that connect_four never shows"),
        ({"observation": floating}, "not a position"),
        ({"action_mask": np.zeros(7)}, "not the observer's turn"),
        ({"action_mask": np.ones(8)}, r"masks of shape \(1, 7\)"),
        (
            observation_after("connect_four", "1212121") | {"action_mask": np.ones(7)},
            "game is over",
        ),
    ]:
        with pytest.raises(ValueError, match=message):
            agent.act(good | changes)
    with pytest.raises(ValueError, match="takes a dict"):
        agent.act(good["observation"])


def test_more_pawns_than_the_game_has_are_refused():
    seen = observation_after("four_by_four", "")
    seen["observation"][..., 8] = 12
    with pytest.raises(ValueError, match="not a position"):
        make_agent("minimax:64", "four_by_four").act(seen)


@pytest.mark.parametrize(
    ("spelling", "name"),
    [(" RANDOM ", "random"), ("MiniMax: 0.5S", "minimax:0.5s"), (" Untrained@8 ", "untrained@8")],
)
def test_names_are_forgiving(spelling, name):
    assert make_agent(spelling, "Connect-Four").name == name


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("minmax:4", "did you mean 'minimax:"),
        ("randon", "did you mean 'random'"),
        ("", "unknown agent"),
        ("random:3", "takes no argument"),
        *(
            (f"minimax{bad}", "depth from 1 to 64")
            for bad in ("", ":0", ":-1", ":65", ":1.5", ":nans")
        ),
        *((f"mcts{bad}", "1 to 1,000,000 simulations") for bad in ("", ":0", ":1000001", ":1e3")),
        ("minimax:4@100", "only a network"),
        ("untrained@0", "simulations must be"),
        ("untrained@100001", "simulations must be"),
        ("runs/missing@5", "no run folder or model file at runs/missing$"),
        ("python:math", "python:package.module:factory"),
        ("python:no_such_module:make", "ModuleNotFoundError"),
        ("python:builtins:slice", "has no act"),
        (4, "must be a string"),
    ],
)
def test_bad_names(name, message):
    with pytest.raises(ValueError, match=message):
        make_agent(name, "connect_four")


class Recorder:
    def __init__(self, *arguments):
        self.arguments = arguments

    def act(self, observation):
        return 0


def test_a_users_factory_gets_the_full_name_and_the_seed():
    agent = make_agent(f"python:{__name__}:Recorder", "four_by_four", seed=7)
    assert agent.arguments == ("four_by_four:duel", 7)


class ExitsInAct:
    def act(self, observation):
        sys.exit()


class ExitsInActBatch(Recorder):
    def act_batch(self, observations, masks):
        sys.exit(0)


class ExitsInReset(Recorder):
    def reset(self, seed):
        sys.exit("enough")


class ExitsInChoose(BatchAgent):
    def __init__(self):
        super().__init__("ExitsInChoose", get_game("connect_four"))

    def choose(self, positions, masks, streams):
        sys.exit()


@pytest.mark.parametrize("kind", [ExitsInAct, ExitsInActBatch, ExitsInReset, ExitsInChoose])
def test_an_agent_that_exits_gets_an_error_that_names_it(kind):
    message = f"{kind.__name__} raised SystemExit"
    with pytest.raises(AgentError, match=message):
        evaluate(kind(), "random", "connect_four", games=2)
    with pytest.raises(AgentError, match=message):
        GymEnv("connect_four", opponent=kind(), seat=1).reset()
