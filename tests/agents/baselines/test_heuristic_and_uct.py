"""`heuristic` and `mcts`."""

import numpy as np
import pytest

from fourfold.agents import make_agent
from fourfold.training import evaluate

from ... import third_game  # noqa: F401
from ...helpers import observation_after
from ...reference import GAMES, lively_move, reference_for


def observation_of(reference, actions):
    mask = np.isin(np.arange(actions), reference.legal())
    return {"observation": reference.observation(reference.player), "action_mask": mask}


@pytest.mark.parametrize(
    ("moves", "choices"),
    [
        ("", "4"),
        ("121212", "1"),  # It wins rather than block.
        ("12121", "1"),
        ("2233", "4"),  # Both ends are then open.
        ("3344", "5"),  # So too here, which outranks the centre.
        ("444444", "35"),
        ("55661717", "35"),  # The centre would let the other complete the second row.
    ],
)
def test_heuristic_follows_the_advice_at_connect_four(moves, choices):
    seen = observation_after("connect_four", moves)
    found = {make_agent("heuristic", "connect_four", seed).act(seen) + 1 for seed in range(20)}
    assert found == set(map(int, choices))


@pytest.mark.parametrize("name", [*GAMES[1:4], "four_by_four:duel+one_point_per_move"])
def test_heuristic_scores_most_and_then_offers_least(name):
    def gain(position, move):
        return sum(position.after(move).points) - sum(position.points)

    def merit(position, move):
        after = position.after(move)
        friendly = any(position.player in side and after.player in side for side in position.sides)
        replies = [] if friendly else [each for each in after.legal() if after.scores(each)]
        return gain(position, move), -max((gain(after, reply) for reply in replies), default=0)

    reference, random, agent = (
        reference_for(name),
        np.random.default_rng(0),
        make_agent("heuristic", name),
    )
    for ply in range(41):
        if ply % 8 == 0 and ply:
            chosen = merit(reference, agent.act(observation_of(reference, 256)))
            rivals = {
                *random.choice(reference.legal(), 10),
                *filter(reference.scores, reference.legal()),
            }
            assert all(chosen >= merit(reference, move) for move in rivals)
        reference.play(lively_move(reference, random))


def test_heuristic_needs_a_game_with_advice():
    with pytest.raises(ValueError, match="race has no table advice"):
        make_agent("heuristic", "race")


@pytest.mark.parametrize(
    ("name", "moves", "best"),
    [
        ("connect_four", "121212", {0}),
        ("connect_four", "12121", {0}),
        ("connect_four", "3344", {1, 4}),
        ("race", "2 2 2", {2}),  # It takes two moves running by the same seat.
    ],
)
def test_mcts_finds_forced_lines(name, moves, best):
    seen = observation_after(name, moves)
    assert {make_agent("mcts:25000", name, seed).act(seen) for seed in range(5)} <= best


@pytest.mark.parametrize("name", [name for name in GAMES if "neighbour" not in name])
def test_mcts_gains_from_more_simulations(name):
    more = "mcts:500" if name == "connect_four" else "mcts:3000"
    result = evaluate(more, "mcts:10", name, games=24)
    assert result.interval[0] > result.par
