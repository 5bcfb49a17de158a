"""`BatchEnv`."""

import copy
import pickle

import numpy as np
import pytest

from fourfold.envs import BatchEnv

from ... import third_game  # noqa: F401
from ...reference import GAMES, lively_move, reference_for


def run(batch, steps):
    return [batch.step(batch.sample_actions()) for _ in range(steps)]


def same_steps(first, second):
    return all(
        np.array_equal(left, right)
        for steps in zip(first, second, strict=True)
        for left, right in zip(*steps, strict=True)
    )


@pytest.mark.parametrize("name", GAMES)
def test_it_follows_the_literal_rules_through_restarts(name):
    batch, random = BatchEnv(name, 3, seed=0, first_player="random"), np.random.default_rng(0)
    step, finished = batch.reset(), 0
    references = [reference_for(name, int(player)) for player in step.player]
    while finished < 5:
        for index, reference in enumerate(references):
            assert step.player[index] == reference.player
            assert np.array_equal(step.observation[index], reference.observation(reference.player))
            assert np.flatnonzero(step.action_mask[index]).tolist() == sorted(reference.legal())
        actions = [lively_move(reference, random) for reference in references]
        step = batch.step(actions)
        for index, reference in enumerate(references):
            reference.play(actions[index])
            assert step.terminated[index] == reference.over
            assert np.array_equal(batch.final_observation(1)[index], reference.observation(1))
            if reference.over:
                assert step.rewards[index] == pytest.approx(reference.rewards())
                references[index] = reference_for(name, int(step.player[index]))
                finished += 1
            else:
                assert not step.rewards[index].any()
                assert np.array_equal(batch.final_observation()[index], step.observation[index])


def test_points_add_up_to_the_final_totals():
    batch = BatchEnv("four_by_four", 50, seed=0, mode="good_neighbour", reward="points")
    paid, checked = batch.reset().rewards, 0
    for _ in range(130):
        step = batch.step(batch.sample_actions())
        paid += step.rewards
        assert np.array_equal(paid, batch.final_positions().totals())
        checked += paid[step.terminated].sum()
        paid[step.terminated] = 0
    assert checked > 100


@pytest.mark.parametrize("name", ["connect_four", "four_by_four:teams", "race"])
def test_the_seed_alone_decides_the_games(name):
    def history(seed, threads, games=6200):
        batch = BatchEnv(name, games, seed, first_player="random", threads=threads, copy=False)
        batch.reset()
        steps = (batch.step(batch.sample_actions()) for _ in range(60))
        found = [[array[::50][: games // 50].copy() for array in step] for step in steps]
        batch.close()
        return found

    alone = history(1, threads=1)
    assert same_steps(alone, history(1, threads=3))
    assert not same_steps(alone, history(2, threads=1))
    assert same_steps([[array[:2] for array in step] for step in alone], history(1, 1, games=100))


@pytest.mark.parametrize("name", ["connect_four", "four_by_four"])
def test_samples_are_uniform_over_the_legal_moves(name):
    moves = "111111" if name == "connect_four" else "Ra1 Gb1 Bc1 Rd1 Yh8"
    batch = BatchEnv(name, 4000, seed=0)
    legal = np.flatnonzero(batch.reset(options={"moves": moves}).action_mask[0])
    samples = np.concatenate([batch.sample_actions() for _ in range(25)])
    found, counts = np.unique(samples, return_counts=True)
    assert found.tolist() == legal.tolist()
    assert np.abs(counts - counts.mean()).max() < 5 * np.sqrt(counts.mean())


@pytest.mark.parametrize("fresh", [True, False])
def test_arrays_are_fresh_unless_asked_otherwise_and_never_read_back(fresh):
    batch, twin = BatchEnv("connect_four", 8, 0, copy=fresh), BatchEnv("connect_four", 8, 0)
    first = batch.reset()
    twin.reset()
    for array in first:
        array[...] = 1
    first.rewards.shape = (16,)
    second = run(batch, 1)
    assert same_steps(second, run(twin, 1))
    assert [np.shares_memory(*pair) for pair in zip(first, *second, strict=True)] == [not fresh] * 5


def test_any_view_of_an_array_keeps_it_from_being_reused():
    batch = BatchEnv("connect_four", 8, 0)
    batch.reset()
    views, copies = [], []
    for number in range(30):
        observation = run(batch, 1)[0].observation
        if number % 3 == 0:
            views.append(memoryview(observation[2]) if number % 2 else observation[2, ::2].T)
            copies.append(np.array(views[-1]))
    assert all(np.array_equal(*pair) for pair in zip(views, copies, strict=True))


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))]
)
def test_a_copy_goes_on_alike_and_apart(duplicate):
    batch = BatchEnv("connect_four", 5000, first_player="random", threads=2)
    batch.reset()
    run(batch, 5)
    twin = duplicate(batch)
    assert same_steps(run(twin, 20), run(batch, 20))


def test_a_seeded_reset_starts_over():
    batch = BatchEnv("four_by_four", 4, first_player="random")
    first, again = ([batch.reset(seed=3), *run(batch, 70)] for _ in range(2))
    assert same_steps(first, again)


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ([1, 1, 0], r"at index 2: 1 \(action 0\) cannot be played: column 1 is full"),
        ([1, 7, 1], "from 0 to 6, but at index 1 it is 7"),
        ([1, 1, -1], "at index 2 it is -1"),
        (np.array([1, 1, 2**63 + 1], np.uint64), "at index 2"),
        ([1, 1], "expected 3 integers"),
        ([[1], [1], [1]], r"shape \(3, 1\)"),
        ([1, [1], 1], "ragged"),
        ([1.0, 1.0, 1.0], "not float64"),
        ([True, True, True], "not bool"),
        (1, "expected 3 integers"),
        (None, "expected 3 integers"),
    ],
)
def test_bad_actions_move_no_game(actions, message):
    batch = BatchEnv("connect_four", 3)
    batch.reset(options={"moves": "111111"})
    before = batch.positions().states
    with pytest.raises(ValueError, match=message):
        batch.step(actions)
    assert np.array_equal(batch.positions().states, before)
    assert batch.step(np.array([1, 0, 2, 0, 3, 0], ">u2")[::2]).player.tolist() == [1, 1, 1]


def test_an_illegal_move_in_another_threads_share_moves_no_game():
    batch = BatchEnv("connect_four", 5000, threads=2)
    batch.reset(options={"moves": "111111"})
    with pytest.raises(ValueError, match="at index 4999"):
        batch.step([1] * 4999 + [0])
    assert not batch.positions().players.any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"num_envs": 0}, "num_envs must be"),
        ({"num_envs": 2.0}, "num_envs must be"),
        ({"num_envs": 10**12}, "GB of memory"),
        ({"seed": -1}, "seed must be"),
        ({"threads": 0}, "threads must be"),
        ({"thread": 2}, "did you mean 'threads'"),
        ({"reward": "points"}, "unknown reward"),
        ({"copy": "no"}, "True or False"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        BatchEnv(**{"game": "connect_four", "num_envs": 2} | arguments)


def test_calls_before_reset():
    batch = BatchEnv("connect_four", 1)
    for call in (lambda: batch.step([0]), batch.sample_actions, batch.final_observation):
        with pytest.raises(RuntimeError, match=r"call reset\(\) before"):
            call()


@pytest.mark.parametrize("option", ["board", "seat", "reset_mask"])
def test_reset_refuses_an_option_that_it_cannot_use(option):
    batch = BatchEnv("connect_four", 2)
    batch.reset(options={"moves": "44"})
    before = batch.positions().states
    with pytest.raises(ValueError, match=f"unknown reset option '{option}'.*: moves"):
        batch.reset(seed=1, options={option: 1})
    assert np.array_equal(batch.positions().states, before)
