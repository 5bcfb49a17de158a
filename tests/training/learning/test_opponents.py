"""Training with others, and on points."""

import numpy as np
import pytest
import torch

from fourfold.agents import Search, load_model, make_agent, make_network
from fourfold.agents.networks.model_file import weights_of
from fourfold.envs import BatchEnv, Positions
from fourfold.envs.kernels.outcomes import POINT_VALUE
from fourfold.envs.kernels.randomness import make_streams
from fourfold.training import SelfPlay, evaluate, load_config, train
from fourfold.training.alphazero.company import PlayInCompany
from fourfold.training.config import OpponentsConfig, SelfPlayConfig
from fourfold.training.learning.foresight import ForeseeingAgent
from fourfold.training.learning.opponents import CURRENT, Opponents
from fourfold.training.ppo.rollout import RolloutConfig, play_out

from ...helpers import TINY, random_positions

FIRST, LAST = f"python:{__name__}:First", f"python:{__name__}:Last"
TEAMS = "four_by_four:teams"


class First:
    def __init__(self, *_):
        pass

    def act(self, observation):
        return np.flatnonzero(observation["action_mask"])[0]


class Last(First):
    def act(self, observation):
        return np.flatnonzero(observation["action_mask"])[-1]


def opponents_for(game, **settings):
    return Opponents(make_network(game, width=8), OpponentsConfig(**settings), threads=1)


@pytest.mark.parametrize("weighting", ["uniform", "losses"])
def test_the_mix_of_opponents(weighting):
    pool = {"pool": 2, "pool_size": 2, "snapshot_every": 5, "weighting": weighting}
    opponents = opponents_for("connect_four", fixed=1, agents=["random", "heuristic"], **pool)
    for iteration in range(12):
        opponents.network.policy.bias.data[:] = iteration
        opponents.update_pool(iteration)
    assert {key: int(each.policy.bias[0]) for key, each in opponents.pool.items()} == {3: 5, 4: 10}

    # The learner beats the older snapshot and one that has gone, and loses to the rest.
    rivals, own = np.repeat([CURRENT, 0, 2, 3, 4], 5000), np.repeat([0, -1, 1, 1, -1], 5000)
    scores = opponents.note_results(np.c_[rivals, 0 * rivals + CURRENT], np.c_[-own, own])
    assert scores == {"score_against_pool": 2 / 3, "score_against_fixed": 0}
    drawn = opponents.draw(np.random.default_rng(0), 20_000).max(axis=1)
    pool = [0.25, 0.25] if weighting == "uniform" else [0, 0.5]
    assert np.bincount(drawn - CURRENT) / 20_000 == pytest.approx(
        [0.25, 0.125, 0.125, 0, *pool], abs=0.015
    )


@pytest.mark.parametrize(("mixed", "alike"), [(False, 1), (True, 0.25)])
def test_each_other_seat_may_draw_its_own(mixed, alike):
    settings = {"current": 0, "fixed": 1, "agents": ["random", "heuristic"], "mixed": mixed}
    opponents = opponents_for("four_by_four:free_for_all_4", **settings)
    seating = opponents.draw(np.random.default_rng(0), 4000)
    assert (seating == CURRENT).mean(axis=0) == pytest.approx(0.25, abs=0.03)
    others = seating[seating != CURRENT].reshape(4000, 3)
    assert (np.ptp(others, axis=1) == 0).mean() == pytest.approx(alike, abs=0.03)


def test_the_learner_always_sits_opposite_its_fixed_partner():
    opponents = opponents_for(TEAMS, fixed=1, agents=["random"], partner="heuristic")
    seating = opponents.draw(np.random.default_rng(0), 400)
    assert np.array_equal(seating == CURRENT, np.roll(seating, 2, axis=1) == 1)
    assert set((seating == CURRENT).sum(axis=1)) == {1, 2}


@pytest.mark.parametrize("foresee", [False, True])
def test_in_alphazeros_games_each_seat_is_played_by_whoever_sits_there(foresee):
    settings = {"current": 0, "fixed": 1, "agents": [FIRST], "partner": LAST, "foresee": foresee}
    opponents = opponents_for(TEAMS, **settings)
    config, network = SelfPlayConfig(simulations=2, value_lambda=1.0), opponents.network
    company, checked = PlayInCompany(config, make_streams(0, 4), opponents, 0), 0
    while checked < 4:
        (examples, lengths, rewards, moves), seating = company.play(network.evaluate)
        positions, checked = Positions(TEAMS, examples.states), checked + len(lengths)
        movers = seating.repeat(lengths, axis=0)[np.arange(len(moves)), positions.players]
        assert np.array_equal(movers == CURRENT, examples.candidates[:, 0] >= 0)
        for mover, move, mask in zip(movers, moves, positions.masks(), strict=True):
            assert mover == CURRENT or move == np.flatnonzero(mask)[-mover]
        assert np.allclose(examples.values, positions.mover_first(rewards.repeat(lengths, axis=0)))


def test_search_against_an_agents_replies_beats_it_with_no_training():
    network = make_network("connect_four")
    agents = (
        ForeseeingAgent("", network, 100, "heuristic", None),
        make_agent(network, simulations=100),
    )
    foreseeing, plain = (evaluate(each, "heuristic", games=60) for each in agents)
    assert foreseeing.score > plain.score + 0.15


def points_to_come(states, moves, lengths):
    """As the environment pays them, for games that start from the empty board."""
    found = []
    for own in np.split(moves, np.cumsum(lengths))[:-1]:
        env = BatchEnv(TEAMS, 1, reward="points")
        env.reset()
        found.append(np.cumsum([env.step([int(move)]).rewards[0] for move in own][::-1], 0)[::-1])
    return Positions(TEAMS, states).mover_first(np.concatenate(found))


def test_both_algorithms_aim_at_the_points_that_the_environment_pays():
    network = make_network(TEAMS, width=8).playing_for("points")
    selfplay = SelfPlay(TEAMS, reward="points", games=2, simulations=2, value_lambda=1.0)
    while not len((games := selfplay.step(network)).lengths):
        pass
    wanted = points_to_come(games.examples.states, games.moves, games.lengths)
    assert wanted.any()
    assert np.allclose(games.examples.values, POINT_VALUE * wanted, atol=1e-5)

    seating, config = np.full((1, 4), CURRENT), RolloutConfig((0, 0), gae_lambda=1.0)
    found, played, *_ = play_out(
        network,
        network.evaluate,
        lambda movers, *_: movers * 0,
        seating,
        make_streams(0, 1),
        config,
    )
    wanted = points_to_come(found.states, played.moves, played.lengths)
    assert np.allclose(found.returns, POINT_VALUE * wanted, atol=1e-5)


def test_a_search_for_points_finds_what_trying_every_line_does():
    def best(position):
        if position.over[0]:
            return [position.totals()[0]]
        after = position[[0] * len(moves := np.flatnonzero(position.masks()))]
        after.play(moves)
        ends, mover = [end for each in after for end in best(each)[:1]], position.players[0]
        return [end for end in ends if end[mover] == max(each[mover] for each in ends)]

    def blank(positions):
        return torch.zeros(len(positions), 256), torch.zeros(len(positions), 2)

    positions = random_positions("four_by_four", 1500)
    last = positions[positions.observations()[:, 0, 0, [*range(8, 12), *range(14, 18)]].sum(1) == 1]
    found = Search("four_by_four", 200, children=256, reward="points", seed=0).run(blank, last)
    is_proved = found.visits.sum(axis=1) < 200
    last, values = last[is_proved], found.values[is_proved]
    gains = [best(each)[0][each.players[0]] - each.totals()[0, each.players[0]] for each in last]
    assert any(gains)
    assert values[:, 0] == pytest.approx(POINT_VALUE * np.array(gains))


@pytest.mark.parametrize("algorithm", ["alphazero", "ppo"])
def test_a_run_on_points_stays_one(algorithm, tmp_path):
    run = train(load_config(TEAMS, TINY | {"reward": "points", "algorithm": algorithm}), tmp_path)
    assert load_model(run).reward == "points"
    with pytest.raises(ValueError, match="reward='points'"):
        Search(TEAMS).run(load_model(run), Positions.start(TEAMS))


@pytest.mark.parametrize("name", ["pretrained", "Pretrained:1@50", "untrained"])
def test_a_run_starts_from_a_networks_name(name, tmp_path):
    settings = {key: value for key, value in TINY.items() if not key.startswith("network")}
    settings |= {"start_from": name, "learner.learning_rate": 1e-9, "iterations": 1, "seed": 5}
    after = weights_of(load_model(train(load_config(TEAMS, settings), tmp_path)))
    before = weights_of(make_agent(name, TEAMS).network)
    assert all(np.allclose(before[key], after[key], atol=1e-6) for key in before)
