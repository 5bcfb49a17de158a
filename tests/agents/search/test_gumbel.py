"""Gumbel search with stand-in networks whose right answers are known."""

import numpy as np
import pytest

from fourfold.agents import Search, load_model, make_agent, make_network, save_model
from fourfold.agents.networks.config import KINDS
from fourfold.agents.solvers import make_solver
from fourfold.envs import Positions, get_game
from fourfold.envs.kernels.randomness import make_streams
from fourfold.training import load_config, train
from fourfold.training.evaluation.position_files.reader import read_positions

from ...helpers import TINY, random_positions
from ...reference import GAMES
from ..endgames import endgames, paranoid_value


def ignorant(positions):
    return np.zeros((len(positions), positions.game.actions)), np.zeros(positions.totals().shape)


def search(evaluate, positions, simulations, children=16, value_scale=0.2, **settings):
    settings |= {"children": children, "value_scale": value_scale, "batch_size": len(positions)}
    searcher = Search(positions.game, simulations, **settings)
    return searcher.run(evaluate, positions, streams=make_streams(0, len(positions)))


@pytest.mark.parametrize("name", GAMES)
@pytest.mark.parametrize("illegal_logit", [1000, np.nan])
def test_illegal_moves_are_masked_at_every_node(name, illegal_logit):
    def loves_illegal_moves(positions):
        # Raises if a pawn floats, is next to its colour or was never in a reserve.
        Positions.from_observations(positions.game, positions.observations())
        return np.where(positions.masks(), 0, illegal_logit), ignorant(positions)[1]

    positions = random_positions(name, 60)
    found = search(loves_illegal_moves, positions, 40, explore=True)
    rows, slots = np.nonzero(found.candidates >= 0)
    assert positions.masks()[rows, found.candidates[rows, slots]].all()
    assert np.allclose(found.policy.sum(axis=1), 1)
    positions.play(found.actions)


@pytest.mark.parametrize(
    ("name", "left"), [("connect_four", 7), ("four_by_four:duel", 2), ("four_by_four:teams", 2)]
)
@pytest.mark.parametrize("explore", [False, True])
def test_enough_simulations_prove_the_exact_result(name, left, explore):
    def reward(finished, seat):
        return finished.rewards()[seat]

    for reference, position in endgames(name, 6, left):
        found = search(ignorant, position, 50_000, 64, value_scale=1e-4, explore=explore)
        mover = reference.player
        exact = paranoid_value(reference, mover, reward)
        assert found.values[0, 0] == exact
        assert paranoid_value(reference.after(found.actions[0]), mover, reward) == exact


@pytest.mark.parametrize("name", GAMES[1:])
def test_each_seat_maximises_its_own_value(name):
    def counts_points(positions):
        order = (
            positions.players[:, None] + np.arange(positions.game.seats)
        ) % positions.game.seats
        return ignorant(positions)[0], np.take_along_axis(positions.totals(), order, 1) / 4

    game = get_game(name)
    for first in range(game.seats):
        position = Positions.after(game, "Ra1 Gb1 Bc1 Re1", first)
        found = search(counts_points, position, 256, children=256)
        assert game.format_move(found.actions[0]) == "Yd1"
        assert found.values[0, 0] == found.values[0].max() > 0


def test_exploration_samples_the_prior_when_values_say_nothing():
    prior = np.array([0.4, 0.25, 0.15, 0.1, 0.05, 0.03, 0.02])

    def opinionated(positions):
        return np.tile(np.log(prior), (len(positions), 1)), ignorant(positions)[1]

    found = search(opinionated, Positions.start(get_game("connect_four"), 5000), 8, explore=True)
    assert np.bincount(found.actions) / 5000 == pytest.approx(prior, abs=0.025)
    assert np.allclose(found.policy, prior)


@pytest.mark.parametrize(("explore", "evaluated"), [(False, 8), (True, 2)])
def test_in_self_play_a_leaf_with_a_win_in_one_needs_no_network(explore, evaluated):
    calls = []
    position = Positions.after("connect_four", "1 2 1 2 1")
    found = search(lambda it: calls.append(it) or ignorant(it), position, 7, explore=explore)
    assert len(calls) == evaluated
    assert found.q_values[0, :, 0].tolist() == [0] + [-explore] * 6


def test_one_batched_call_for_each_simulation():
    batches = []

    def counting(positions):
        batches.append(len(positions))
        return ignorant(positions)

    search(counting, Positions.start(get_game("four_by_four"), 10), 32)
    assert batches == [10] * 33


def test_a_network_with_the_wrong_shape_never_reaches_a_kernel():
    with pytest.raises(ValueError, match=r"logits of shape \(1, 3\), not \(1, 7\)"):
        search(
            lambda _: (np.zeros((1, 3)), np.zeros((1, 2))), random_positions("connect_four", 1), 4
        )


def test_lines_that_meet_are_evaluated_once():
    seen = []

    def noting(positions):
        seen.append(positions.states[0].tobytes())
        return ignorant(positions)

    found = search(noting, Positions.start(get_game("connect_four")), 500)
    assert len(set(seen)) == len(seen) == 501  # A tree of 500 nodes would hold many twice.
    assert found.visits.sum() == 500


def test_a_move_that_the_policy_rules_out_is_never_tried():
    def stubborn(positions):
        assert not positions.observations()[:, :, 2:].any()
        logits, values = ignorant(positions)
        logits[:, 2:] = -1e9
        return logits, values

    found = search(stubborn, Positions.start("connect_four"), 30)
    assert set(found.candidates[0]) == {0, 1, -1}


def test_more_simulations_go_on_mending_mistakes():
    (file,) = (it for it in make_solver("connect_four").test_sets() if "middle_medium" in it.name)
    known, network = (
        read_positions(file, get_game("connect_four")),
        load_model("pretrained:1", "connect_four"),
    )
    best, mistakes = np.nanmax(known.move_results, axis=1), []
    for simulations in (8, 64, 1024):
        actions = make_agent(network, simulations=simulations, seed=0).act_on(known.positions)
        mistakes.append((known.move_results[np.arange(len(best)), actions] < best).sum())
    assert mistakes[0] > mistakes[1] > mistakes[2]


def test_the_values_of_the_roots_moves_are_those_of_the_positions_after_them():
    def counts_points(positions):
        return ignorant(positions)[0], positions.mover_first(positions.totals()) / 8

    position = Positions.after("four_by_four:free_for_all_3", "Ra1 Gb1 Bc1 Re1", 1)
    legal = np.flatnonzero(position.masks())
    (found,) = search(counts_points, position, len(legal), children=256).q_values
    (after := position[[0] * len(legal)]).play(legal)
    assert after.totals().any()
    assert np.array_equal(found[legal], np.roll(after.totals(), -position.players[0], axis=1) / 8)
    assert np.isnan(np.delete(found, legal, axis=0)).all()


@pytest.mark.parametrize("reward", ["outcome", "points"])
def test_a_positions_value_is_the_mean_of_its_moves_under_the_policy(reward):
    network = make_network("four_by_four:teams", width=8).playing_for(reward)
    positions = random_positions("four_by_four:teams", 50)
    found = search(network, positions, 12, reward=reward)
    mean, unproved = (
        np.nansum(found.policy[..., None] * found.q_values, 1),
        found.visits.sum(1) == 12,
    )
    assert unproved.sum() > 40
    assert np.allclose(mean[unproved], found.values[unproved], atol=1e-5)


@pytest.mark.parametrize(
    "name", ["c_puct", "c_visit", "fpu_reduction", "prior_temperature", "backup_temperature"]
)
def test_each_constant_is_an_argument(name):
    network, positions = (
        load_model("pretrained:1", "connect_four"),
        random_positions("connect_four", 30),
    )
    usual, changed = (search(network, positions, 64, **each) for each in ({}, {name: 7}))
    assert not np.allclose(usual.q_values, changed.q_values, atol=1e-3, equal_nan=True)
    with pytest.raises(ValueError, match=f"{name} must be from"):
        Search("connect_four", **{name: np.nan})


def test_c_puct_trades_depth_for_breadth():
    def deepest(c_puct):
        tokens = []

        def noting(positions):
            tokens.append(positions.observations().sum())
            return ignorant(positions)

        search(noting, Positions.start("connect_four"), 8, children=2, c_puct=c_puct)
        return max(tokens)

    # Each of two moves gets four visits: in one line, or over its replies and one step further.
    assert (deepest(0), deepest(100)) == (4, 3)


@pytest.mark.parametrize("kind", [name for name, kind in KINDS.items() if kind.is_dense])
def test_each_dense_networks_search_is_one_compiled_call(kind, monkeypatch, tmp_path):
    game = next(name for name in GAMES if KINDS[kind].fits(get_game(name)))
    save_model(
        network := make_network(game, kind=kind, width=8, heads={"a": 3}),
        tmp_path / "fresh.safetensors",
    )
    settings = TINY | {"network.kind": kind, "evaluation.games": 0, "evaluation.final_games": 0}
    settings["network.heads.a"], positions = 3, random_positions(game, 3)
    # Only a search that returns to Python for each simulation calls this.
    monkeypatch.setattr("fourfold.agents.search.gumbel.checked_arrays", lambda *_: 1 / 0)
    Search(game, 4).run(network, positions)
    make_agent(f"{tmp_path}/fresh.safetensors@4").act_on(positions)
    train(load_config(game, settings | {"iterations": 2}), tmp_path / "run")
    with pytest.raises(ZeroDivisionError):
        Search(game, 4).run(network.evaluate, positions)
