"""The AEC environment's options, errors and copies."""

import copy
import pickle

import numpy as np
import pettingzoo
import pytest

from fourfold.envs import BoardGameEnv, connect_four_v0, four_by_four_v0, get_game, register_game

from ...helpers import run_python


def started(module=four_by_four_v0, raw=False, moves="", **options):
    env = (module.raw_env if raw else module.env)(**options)
    env.reset(seed=1, options={"moves": moves})
    return env


def test_ids_are_registered():
    assert pettingzoo.make("aec", "fourfold/four_by_four-v0", mode="teams").max_num_agents == 4
    assert str(pettingzoo.make("aec", "fourfold/connect_four-v0")) == "connect_four_v0"


def test_environments_never_import_torch():
    script = (
        "import sys, fourfold.envs as e; e.connect_four_v0.env(); print('torch' in sys.modules)"
    )
    assert run_python("-c", script).stdout == "False\n"


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        (" Connect-Four ", "connect_four"),
        ("four_by_four", "four_by_four:duel"),
        ("FOUR-BY-FOUR:good-neighbor", "four_by_four:good_neighbour"),
        ("four_by_four+one_point_per_move", "four_by_four:duel+one_point_per_move"),
    ],
)
def test_names_are_forgiving(spelling, name):
    assert get_game(spelling).name == name


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mode": "team"}, "did you mean 'teams'"),
        ({"mod": "teams"}, "did you mean 'mode'"),
        ({"reward": "point"}, "did you mean 'points'"),
        ({"render_mode": "ascii"}, "Valid: human, ansi"),
        ({"render_mode": ""}, "render_mode"),
        ({"first_player": 2}, "from 0 to 1"),
        ({"first_player": True}, "from 0 to 1"),
        ({"first_player": "anyone"}, "'random'"),
        ({"one_point_per_move": "no"}, "True or False"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        four_by_four_v0.env(**options)


def test_unknown_and_repeated_games():
    with pytest.raises(ValueError, match="did you mean 'four_by_four:teams'"):
        get_game("four_by_four:team")
    with pytest.raises(ValueError, match="already registered"):
        register_game("Connect-Four", lambda: get_game("connect_four"))


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("action", [-1, 7, 2**70, 1.0, "1", None, True, np.array([1]), [1]])
def test_an_action_that_is_no_integer_in_range_changes_nothing(raw, action):
    env = started(connect_four_v0, raw, "44")
    with pytest.raises(ValueError, match="action must be an integer from 0 to 6"):
        env.step(action)
    assert (env.moves, env.agent_selection) == ("44", "player_0")


def test_numpy_integers_are_actions():
    env = started()
    for action in (np.uint8(255), np.int32(0), np.array(70)):
        env.step(action)
    assert env.moves == "Yh8 Ra1 Gg1"


@pytest.mark.parametrize(
    ("mode", "rewards"), [("teams", [0, -1, 0, -1]), ("good_neighbour", [0, -1, 0])]
)
@pytest.mark.parametrize("reward", ["outcome", "points"])
def test_a_masked_action_forfeits_for_the_offenders_side(mode, rewards, reward):
    env = started(moves="Ra1", mode=mode, reward=reward, render_mode="ansi")
    with pytest.warns(UserWarning, match="player_1 forfeits.*a1 next door is red"):
        env.step(1)
    assert env.render().endswith("player_1 forfeits")
    paid = []
    for _ in env.agent_iter():
        observation, amount, terminated, truncated, _ = env.last()
        assert (terminated, truncated, observation["action_mask"].any()) == (True, False, False)
        paid.append(amount)
        env.step(None)
    assert paid == rewards


def test_raw_env_refuses_a_masked_action_and_goes_on():
    env = started(connect_four_v0, raw=True, moves="111111")
    before = env.state()
    with pytest.raises(ValueError, match="column 1 is full"):
        env.step(0)
    assert np.array_equal(env.state(), before)
    env.step(1)
    assert env.moves == "1111112"


def test_points_reach_each_seat_through_last():
    env = started(mode="good_neighbour", reward="points")
    env.action_space("player_0").seed(0)
    paid = dict.fromkeys(env.agents, 0)
    for agent in env.agent_iter():
        observation, reward, over, _, info = env.last()
        paid[agent] += reward
        env.step(None if over else env.action_space("player_0").sample(observation["action_mask"]))
    assert list(paid.values()) == info["totals"].tolist() != [0, 0, 0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"options": {"moves": "448"}}, "move 3: '8' is not a column"),
        ({"options": {"moves": "1111111"}}, "move 7: .*column 1 is full"),
        ({"options": {"moves": "1212121"}}, "finish the game"),
        ({"options": {"moves": "12121212"}}, "move 8: .*the game is over"),
        ({"options": {"moves": 44}}, "must be a string"),
        ({"options": "44"}, "must be a dict"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_a_bad_reset_keeps_the_game_in_progress(arguments, message):
    env = started(connect_four_v0, moves="45")
    with pytest.raises(ValueError, match=message):
        env.reset(**arguments)
    env.step(0)
    assert env.moves == "451"


def test_calls_out_of_order():
    env = connect_four_v0.env(render_mode="ansi")
    for call in (
        lambda: env.step(0),
        lambda: env.observe("player_0"),
        env.last,
        env.state,
        env.render,
    ):
        with pytest.raises(RuntimeError, match=r"call reset\(\) before"):
            call()
    env.reset(options={"moves": "121212"})
    env.step(0)
    with pytest.raises(ValueError, match="only valid action is None"):
        env.step(0)
    env.step(None)
    env.step(None)
    with pytest.raises(RuntimeError, match="the game is over"):
        env.step(None)


def test_returned_arrays_are_the_callers_to_change():
    env = started(moves="Ra1")
    first, *_, info = env.last()
    expected = copy.deepcopy(first)
    for array in (*first.values(), *info.values()):
        array[...] = 9
    assert all(np.array_equal(env.last()[0][key], expected[key]) for key in expected)
    assert not env.infos["player_0"]["scores"].any()
    env.step(5)
    assert not env.last()[4]["scores"].any()


def first_players(env, games=30):
    found = []
    for _ in range(games):
        env.reset()
        found.append(env.agent_selection)
    return found


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))]
)
def test_a_copy_keeps_the_game_and_the_random_state_but_shares_neither(duplicate):
    env = started(moves="Ra1 Gb1 Ba2", mode="teams", first_player="random", reward="points")
    twin = duplicate(env)
    assert np.array_equal(twin.last()[0]["action_mask"], env.last()[0]["action_mask"])
    twin.step(201)
    assert (env.moves, sum(env.rewards.values())) == ("Ra1 Gb1 Ba2", 0)
    env.step(201)
    assert np.array_equal(twin.state(), env.state())
    assert twin.last()[1] == env.last()[1]
    order = first_players(env)
    assert first_players(twin) == order
    assert set(order) == set(env.possible_agents)


def test_an_env_can_be_copied_before_its_first_reset():
    twin = copy.deepcopy(BoardGameEnv("connect_four", first_player=1))
    twin.reset()
    assert twin.agent_selection == "player_1"


@pytest.mark.parametrize("make", [connect_four_v0.env, connect_four_v0.parallel_env])
@pytest.mark.parametrize("option", ["board", "seat", "move"])
def test_reset_warns_of_an_option_that_it_cannot_use(make, option):
    env = make()
    with pytest.warns(UserWarning, match=f"ignores the unknown reset option '{option}'.*: moves"):
        env.reset(options={"moves": "44", option: 1})
    assert env.moves == "44"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [None, {}, {"moves": None}, {"moves": "4"}])
def test_reset_is_silent_if_it_uses_every_option(options):
    connect_four_v0.env().reset(options=options)


def test_a_screen_scaling_of_zero_is_refused():
    with pytest.raises(ValueError, match="screen_scaling must be an integer from 1"):
        connect_four_v0.env(screen_scaling=0)
