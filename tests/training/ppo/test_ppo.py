"""PPO: returns, opponents and the update."""

import numpy as np
import pytest
import torch

from fourfold.agents import make_agent
from fourfold.agents.search.sampling import sample_moves
from fourfold.envs import Positions, get_game
from fourfold.envs.kernels.randomness import make_streams
from fourfold.training import evaluate, load_config, train
from fourfold.training.learning.opponents import CURRENT
from fourfold.training.ppo.learner import PPOLearner
from fourfold.training.ppo.rollout import Experience, RolloutConfig, Turn, assess, play_out

from ...helpers import random_positions
from ...reference import GAMES


def config_for(name, **changes):
    return load_config(name, {"algorithm": "ppo", "threads": 2} | changes)


def assessed(name, moves, rewards):
    """One game, from the seat and the values (the mover's first) of each of the learner's moves."""
    game, nothing = get_game(name), np.zeros(1, np.int64)
    turns = [
        Turn(nothing, Positions.start(game, 1, seat), nothing, nothing, np.array([values]))
        for seat, values in moves
    ]
    found = Experience.join(assess(turns, np.array([rewards]), decay=0.5))
    return found.returns.round(6).astype(float).round(6).tolist(), found.advantages


def test_a_double_move_keeps_its_sign():
    # Seat 0 moves twice, then seat 1, which loses. For seat 0 the values are .2, .6 and .4.
    moves = [(0, [0.2, -0.2]), (0, [0.6, -0.6]), (1, [-0.4, 0.4])]
    returns, advantages = assessed("four_by_four", moves, [1, -1])
    assert returns == [[0.65, -0.65], [0.7, -0.7], [-1, 1]]
    assert advantages == pytest.approx([0.45, 0.1, -0.6])


def test_three_sides_with_a_skipped_seat():
    # Seat 1 moves, seat 2 is skipped, and seat 0 moves last. Seat 2 wins all the same.
    moves = [(1, [0.1, 0.1, -0.2]), (0, [0.3, -0.5, 0.2])]
    returns, advantages = assessed("four_by_four:free_for_all_3", moves, [-0.5, -0.5, 1])
    assert returns == [[-0.5, 0.6, -0.1], [-0.5, -0.5, 1]]
    assert advantages == pytest.approx([-0.6, -0.8])


def test_partners_pass_their_values_on_across_the_opponents_moves():
    # The learner has seats 1 and 3, and loses on a move of the opponent's.
    moves = [(1, [0.0, 0.0, 0.0, 0.0]), (3, [0.8, -0.8, 0.8, -0.8])]
    returns, advantages = assessed("four_by_four:teams", moves, [1, -1, 1, -1])
    assert returns == [[-0.1, 0.1, -0.1, 0.1], [-1, 1, -1, 1]]
    assert advantages == pytest.approx([-0.1, -1.8])


@pytest.mark.parametrize("name", GAMES)
def test_each_game_keeps_its_opponent_and_only_the_learners_moves_are_kept(name):
    network, asked = make_agent("untrained", name).network, []
    config = RolloutConfig(opening_range=(0, 0), gae_lambda=1.0)
    game = network.game

    def reply(movers, positions, streams):
        asked.extend(
            each for each in zip(movers, positions.players, strict=True) if each[0] != CURRENT
        )
        return positions.random_moves(streams)

    for rival in (CURRENT, 0, 1):
        asked.clear()
        seating = np.where(np.arange(game.seats) % game.sides == 1, CURRENT, rival)[None]
        found, played, (rewards,), _ = play_out(
            network, network.evaluate, reply, seating, make_streams(rival + 1, 1), config
        )
        seats = Positions(game, found.states).players
        assert len(seats) + len(asked) == len(played.moves)
        assert set(seats % game.sides) == (set(range(game.sides)) if rival == CURRENT else {1})
        assert all(label == rival and seat % game.sides != 1 for label, seat in asked)
        assert np.allclose(found.returns, [np.roll(rewards, -seat) for seat in seats])


def test_moves_are_drawn_from_the_policy_over_the_legal_ones():
    network = make_agent("untrained", "connect_four").network
    network.policy.bias.data = torch.arange(7.0).flip(0) / 2
    positions = Positions.after(network.game, "111111")[[0] * 20_000]
    expected = torch.tensor(network.evaluate(positions[:1])[0][0, 1:]).softmax(0).numpy()
    actions, log_probabilities, _ = sample_moves(
        network.evaluate, positions, make_streams(0, 20_000)
    )
    assert np.bincount(actions) / 20_000 == pytest.approx([0, *expected], abs=0.01)
    assert np.exp(log_probabilities) == pytest.approx(expected[actions - 1], rel=1e-4)


def test_the_loss_is_clipped_only_where_the_ratio_has_already_gained():
    network, positions = (
        make_agent("untrained", "connect_four").network,
        random_positions("connect_four", 4),
    )
    actions, now, values = sample_moves(network.evaluate, positions, make_streams(0, 4))
    ratios, advantages = np.float32([2, 2, 0.5, 1.1]), np.float32([1, -1, -1, 1])
    batch = Experience(positions.states, actions, now - np.log(ratios), values + 0.5, advantages)
    learner = PPOLearner(network, config_for("connect_four"))
    loss, *terms = (each.item() for each in learner.objective(learner.batch(*batch)).values())
    assert loss == pytest.approx(terms[0] + terms[1] - 0.15 * terms[2], abs=1e-5)
    assert terms[:2] == pytest.approx([-(1.2 - 2 - 0.8 + 1.1) / 4, 0.25], abs=1e-5)
    assert terms[2] == pytest.approx(np.log(positions.masks().sum(axis=1)).mean(), abs=0.05)
    assert terms[3:] == pytest.approx([np.mean(ratios - 1 - np.log(ratios)), 0.75], abs=1e-5)


@pytest.mark.parametrize(
    "name", ["connect_four", "four_by_four:teams", "four_by_four:free_for_all_3"]
)
def test_it_learns_to_beat_its_untrained_self(name, tmp_path):
    small = {"iterations": 10, "selfplay.games": 128, "learner.batch_size": 256}
    small |= {"opponents.pool": 0.3, "evaluation.games": 0, "evaluation.final_games": 0}
    lines = []
    run = train(config_for(name, **small), tmp_path, callback=lines.append)
    assert evaluate(run, "untrained", games=200).interval[0] > 0.65
    assert lines[-1]["entropy"] < lines[0]["entropy"]
    assert lines[-1]["explained_variance"] > lines[0]["explained_variance"]
