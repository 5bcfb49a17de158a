"""The Gymnasium environments, single and vector."""

import copy

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics

from fourfold.agents import AgentError, GymEnv, GymVectorEnv

from ... import third_game  # noqa: F401
from ...reference import GAMES, reference_for

CONNECT_FOUR, FOUR_BY_FOUR = "fourfold/ConnectFour-v0", "fourfold/FourByFour-v0"


def make(name, **options):
    mode = name.partition(":")[2]
    return gymnasium.make(
        FOUR_BY_FOUR if mode else CONNECT_FOUR, **options, **({"mode": mode} if mode else {})
    )


def pick(masks, random):
    return (masks * (1 + random.random(masks.shape))).argmax(axis=-1)


class Column:
    """Plays one column for as long as it can."""

    def __init__(self, column):
        self.column = column

    def act(self, observation):
        mask = observation["action_mask"]
        return self.column if mask[self.column] else mask.argmax()


@pytest.mark.filterwarnings("ignore:.*forfeits", "ignore:human rendering")
@pytest.mark.parametrize("name", GAMES)
def test_gymnasium_accepts_it(name):
    check_env(make(name, seat="random", opponent=["random", "minimax:1"]))


@pytest.mark.parametrize("name", GAMES)
def test_the_learner_sees_and_is_paid_as_its_seat_in_the_literal_rules(name):
    env, random, seats = make(name, seat="random", first_player=1), np.random.default_rng(0), set()
    for seed in range(10):
        observation, info = env.reset(seed=seed)
        seat, reference, played, terminated = int(info["seat"]), reference_for(name, 1), 0, False
        seats.add(seat)
        while True:
            for move in env.game.parse_moves(env.moves)[played:]:
                reference.play(move)
                played += 1
            assert np.array_equal(observation, reference.observation(seat))
            assert terminated == reference.over
            if terminated:
                break
            assert reference.player == seat
            assert np.flatnonzero(env.action_masks()).tolist() == sorted(reference.legal())
            assert np.array_equal(info["action_mask"], env.action_masks())
            observation, reward, terminated, truncated, info = env.step(
                pick(env.action_masks(), random)
            )
            assert not truncated
            assert terminated or reward == 0
        assert reward == pytest.approx(reference.rewards()[seat])
    assert seats == set(range(env.game.seats))


@pytest.mark.parametrize("mode", ["good_neighbour", "teams"])
def test_points_scored_on_others_turns_reach_the_learner(mode):
    env = gymnasium.make(FOUR_BY_FOUR, mode=mode, reward="points", opponent="minimax:1", seat=1)
    random = np.random.default_rng(0)
    for seed in range(5):
        env.reset(seed=seed)
        paid, terminated = 0, False
        while not terminated:
            _, reward, terminated, _, info = env.step(pick(env.action_masks(), random))
            paid += reward
        assert paid == info["totals"][1]
    assert paid > info["scores"][1]


def test_points_from_before_the_learners_first_turn_come_with_its_first_step():
    env = make("four_by_four:teams", reward="points", seat=1, partner="minimax:1")
    info = env.reset(seed=0, options={"moves": "Ra1 Gb1 Ba2"})[1]
    assert info["totals"][1] == 1
    _, reward, _, _, info = env.step(env.action_masks().argmax())
    assert reward == info["totals"][1]


def test_a_partner_plays_only_the_seat_opposite():
    env = make("four_by_four:teams", seat=3, opponent=Column(0), partner=Column(255))
    env.reset()
    assert env.moves == "Ra1 Yh8 Rc1"


def test_one_of_a_list_is_drawn_for_each_game_and_kept():
    env, replies = make("connect_four", opponent=[Column(0), Column(6)]), []
    for game in range(40):
        env.reset(seed=0 if game == 0 else None)
        env.step(3)
        env.step(3)
        replies.append(env.moves)
    assert set(replies) == {"4141", "4747"}


def test_set_opponent_waits_for_the_next_reset():
    env = make("connect_four", opponent=Column(0))
    env.reset()
    env.set_opponent(Column(5))
    env.set_opponent(Column(6))
    env.step(3)
    assert env.moves == "41"
    env.reset()
    with pytest.raises(ValueError, match="unknown agent"):
        env.set_opponent(["random", "nobody"])
    env.step(3)
    assert env.moves == "47"


def test_set_opponent_reaches_each_game_of_a_vector_when_it_restarts():
    envs = gymnasium.make_vec(CONNECT_FOUR, 2, opponent=Column(0), autoreset_mode="same_step")
    envs.reset(options={"moves": "414141"})
    envs.set_opponent(Column(6))
    assert envs.step([3, 0])[2].tolist() == [True, False]
    opposing = envs.step([3, 4])[0][..., 1].sum(axis=1)
    assert opposing.tolist() == [[0, 0, 0, 0, 0, 0, 1], [5, 0, 0, 0, 0, 0, 0]]


def test_a_users_agent_is_reset_so_that_seeded_games_repeat():
    class Dice:
        def reset(self, seed):
            self.random = np.random.default_rng(seed)

        def act(self, observation):
            return pick(observation["action_mask"], self.random)

    env, openings = make("four_by_four:duel", opponent=Dice(), seat=1), []
    for seed in (1, None, None, 1, None, None):
        env.reset(seed=seed)
        openings.append(env.moves)
    assert openings[:3] == openings[3:]
    assert len(set(openings)) == 3


@pytest.mark.filterwarnings("ignore:.*forfeits")
@pytest.mark.parametrize("name", [*GAMES, "race"])
def test_the_vector_env_equals_single_envs_side_by_side(name):
    options = {"seat": "random", "first_player": "random", "opponent": ["random", "minimax:1"]}
    if name.startswith("four_by_four"):
        options["reward"] = "points"
    native = GymVectorEnv(name, 6, autoreset_mode="same_step", **options)
    singles = SyncVectorEnv([lambda: GymEnv(name, **options)] * 6, autoreset_mode="SameStep")
    assert native.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP
    assert native.observation_space == singles.observation_space
    native, singles, random = (
        DictInfoToList(native),
        DictInfoToList(singles),
        np.random.default_rng(0),
    )
    ours = native.reset(seed=5)
    np.testing.assert_equal(ours, singles.reset(seed=5))
    finished = 0
    while finished < 15:
        actions = pick(native.unwrapped.action_masks(), random)
        actions[0] = random.integers(native.single_action_space.n)  # This one forfeits at times.
        ours = native.step(actions)
        np.testing.assert_equal(ours, singles.step(actions))
        finished += ours[2][1:].sum()


def test_gymnasiums_wrappers_and_partial_resets_work():
    envs = RecordEpisodeStatistics(gymnasium.make_vec(CONNECT_FOUR, 3, opponent=Column(0)))
    envs.reset(seed=0)
    for _ in range(4):
        *_, infos = envs.step([3, 3, 3])
    assert infos["episode"]["r"].tolist() == [1, 1, 1]
    for _ in range(2):  # The first only restarts them.
        envs.step([3, 3, 3])
    observations, _ = envs.unwrapped.reset(options={"reset_mask": np.array([False, True, False])})
    assert observations.sum(axis=(1, 2, 3)).tolist() == [2, 0, 2]


def test_a_masked_move_forfeits():
    env = make("connect_four", render_mode="ansi")
    env.reset(options={"moves": "111111"})
    with pytest.warns(UserWarning, match="column 1 is full"):
        _, reward, terminated, _, info = env.step(0)
    assert (reward, terminated, info["action_mask"].any()) == (-1, True, False)
    assert env.render().endswith("forfeits")
    with pytest.raises(gymnasium.error.ResetNeeded, match="the game is over"):
        env.step(1)


@pytest.mark.parametrize("vector", [False, True])
def test_a_failure_leaves_the_game_as_it_was(vector):
    opponent = Column(0)
    env = (
        gymnasium.make_vec(CONNECT_FOUR, 1, opponent=opponent)
        if vector
        else make("connect_four", opponent=opponent)
    )

    def step(action):
        return env.step([action] if vector else action)[0]

    with pytest.raises(RuntimeError, match=r"call reset\(\)"):
        step(3)
    env.reset(options={"moves": "45"})
    for action in (7, -1, 1.0, None):
        with pytest.raises(ValueError, match="action"):
            step(action)
    for moves, message in [
        ("8", "not a column"),
        ("1212121", "finish the game"),
        ("2131517", "ends before"),
    ]:
        with pytest.raises(ValueError, match=message):
            env.reset(options={"moves": moves})
    opponent.column = 9
    with pytest.raises(AgentError, match=r"Column raised IndexError.* after 454"):
        step(3)
    opponent.column = 0
    copy.copy(env).step([0] if vector else 0)
    assert step(3).sum() == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seat": 2}, "from 0 to 1"),
        ({"oponent": "random"}, "did you mean 'opponent'"),
        ({"opponent": "minmax:2"}, "did you mean 'minimax"),
        ({"opponent": []}, "at least one"),
        ({"opponent": None}, "neither an agent's name"),
        ({"partner": "random"}, "has no partners"),
        ({"num_envs": 10**11}, "GB of memory"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        gymnasium.make_vec(CONNECT_FOUR, **{"num_envs": 2} | options)


@pytest.mark.parametrize("kind", [GymEnv, GymVectorEnv])
@pytest.mark.parametrize("key", ["board", "seat", "opponent", "move"])
def test_an_unknown_option_of_reset_is_refused_and_changes_nothing(kind, key):
    env = kind("connect_four", render_mode="ansi")
    env.reset(options={"moves": "4453"})
    before = env.render()
    with pytest.raises(ValueError, match=f"no option '{key}': it takes only 'moves'"):
        env.reset(options={"moves": "44", key: 1})
    assert env.render() == before
