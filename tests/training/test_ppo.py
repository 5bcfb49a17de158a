"""PPO: returns, opponents and the update."""

import numpy as np
import pytest
import torch

from fourfold.agents import make_agent
from fourfold.envs import Positions
from fourfold.envs.kernels.randomness import make_streams
from fourfold.training import Turn, evaluate, load_config, ppo, train

from ..helpers import random_positions
from .helpers import made_up_game


def config_for(name, **changes):
    return load_config(name, {"algorithm": "ppo", "threads": 2} | changes)


def played_by(network, positions):
    streams = make_streams(0, len(positions))
    actions, kept = ppo.policy(Turn(positions, network, network.evaluate, streams, None))
    return actions, kept["log_probabilities"], kept["values"]


def targets(name, moves, rewards):
    """One game, from the seat and the values (the mover's first) of each of the learner's moves."""
    seats, values = zip(*moves, strict=True)
    games = made_up_game(name, seats, rewards, {"values": values, "log_probabilities": []})
    (*_, returns, advantages), _ = ppo.targets(games, config_for(name, ppo={"gae_lambda": 0.5}))
    return returns.astype(float).round(6).tolist(), advantages


def normalised(advantages):
    return pytest.approx((advantages - np.mean(advantages)) / np.std(advantages), abs=1e-5)


def test_a_double_move_keeps_its_sign():
    # Seat 0 moves twice, then seat 1, which loses. For seat 0 the values are .2, .6 and .4.
    moves = [(0, [0.2, -0.2]), (0, [0.6, -0.6]), (1, [-0.4, 0.4])]
    returns, advantages = targets("four_by_four", moves, [1, -1])
    assert returns == [[0.65, -0.65], [0.7, -0.7], [-1, 1]]
    assert advantages == normalised([0.45, 0.1, -0.6])


def test_three_sides_with_a_skipped_seat():
    # Seat 1 moves, seat 2 is skipped, and seat 0 moves last. Seat 2 wins all the same.
    moves = [(1, [0.1, 0.1, -0.2]), (0, [0.3, -0.5, 0.2])]
    returns, advantages = targets("four_by_four:free_for_all_3", moves, [-0.5, -0.5, 1])
    assert returns == [[-0.5, 0.6, -0.1], [-0.5, -0.5, 1]]
    assert advantages == normalised([-0.6, -0.8])


def test_partners_pass_their_values_on_across_the_opponents_moves():
    # The learner has seats 1 and 3, and loses on a move of the opponent's.
    moves = [(1, [0.0, 0.0, 0.0, 0.0]), (3, [0.8, -0.8, 0.8, -0.8])]
    returns, advantages = targets("four_by_four:teams", moves, [1, -1, 1, -1])
    assert returns == [[-0.1, 0.1, -0.1, 0.1], [-1, 1, -1, 1]]
    assert advantages == normalised([-0.1, -1.8])


def test_moves_are_drawn_from_the_policy_over_the_legal_ones():
    network = make_agent("untrained", "connect_four").network
    network.policy.bias.data = torch.arange(7.0).flip(0) / 2
    positions = Positions.after(network.game, "111111")[[0] * 20_000]
    expected = torch.tensor(network.evaluate(positions[:1])[0][0, 1:]).softmax(0).numpy()
    actions, log_probabilities, _ = played_by(network, positions)
    assert np.bincount(actions) / 20_000 == pytest.approx([0, *expected], abs=0.01)
    assert np.exp(log_probabilities) == pytest.approx(expected[actions - 1], rel=1e-4)


def test_the_loss_is_clipped_where_the_ratio_has_already_gained_or_has_lost_threefold():
    network, positions = (
        make_agent("untrained", "connect_four").network,
        random_positions("connect_four", 5),
    )
    actions, now, values = played_by(network, positions)
    ratios, advantages = np.float32([2, 2, 0.5, 1.1, 5]), np.float32([1, -1, -1, 1, -1])
    batch = positions.states, actions, now - np.log(ratios), values + 0.5, advantages
    learner = ppo.PPO(config_for("connect_four"), network).learner
    loss, *terms = (each.item() for each in learner.objective(learner.batch(batch)).values())
    assert loss == pytest.approx(terms[0] + terms[1] - 0.15 * terms[2], abs=1e-5)
    assert terms[:2] == pytest.approx([-(1.2 - 2 - 0.8 + 1.1 - 3) / 5, 0.25], abs=1e-5)
    assert terms[2] == pytest.approx(np.log(positions.masks().sum(axis=1)).mean(), abs=0.05)
    assert terms[3:] == pytest.approx([np.mean(ratios - 1 - np.log(ratios)), 0.8], abs=1e-5)


@pytest.mark.parametrize(
    "name", ["connect_four", "four_by_four:teams", "four_by_four:free_for_all_3"]
)
def test_it_learns_to_beat_its_untrained_self(name, tmp_path):
    small = {"iterations": 16, "selfplay.games": 128, "learner.batch_size": 256}
    small |= {"opponents.pool": 0.3, "evaluation.games": 0, "evaluation.final_games": 0}
    lines = []
    run = train(config_for(name, **small), tmp_path, callback=lines.append)
    assert evaluate(run, "untrained", games=200).interval[0] > 0.65
    assert lines[-1]["entropy"] < lines[0]["entropy"]
    assert lines[-1]["explained_variance"] > lines[0]["explained_variance"]
