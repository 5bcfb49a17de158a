"""Line-ups."""

import json

import numpy as np
import pytest

from fourfold.cli.main import run
from fourfold.envs import get_game
from fourfold.training import lineup

from ... import third_game  # noqa: F401
from ...reference import reference_for

FOUR = ["minimax:1", "heuristic", "random", "pretrained"]


@pytest.mark.parametrize(
    ("name", "agents", "orders", "pairings"),
    [
        ("connect_four", FOUR[:2], 1, 0),
        ("four_by_four:good_neighbour", FOUR[:3], 2, 0),
        ("four_by_four:free_for_all_3", ["heuristic", "random", " Random"], 1, 0),
        ("four_by_four:free_for_all_4", ["heuristic", "heuristic", "random", "random"], 2, 0),
        ("four_by_four:teams", FOUR, 6, 6),
        ("four_by_four:teams", ["heuristic", "random", "heuristic", "random"], 2, 3),
    ],
)
def test_every_distinct_order_plays(name, agents, orders, pairings):
    result, game = lineup(agents, name, games=11), get_game(name)
    assert (len(result.orders), len(result.pairings)) == (orders, pairings)
    assert (
        result.orders[0].agents
        == result.overall.agents
        == [each.strip().lower() for each in agents]
    )
    for each in (*result.orders, result.overall):
        assert sum(each.scores) == pytest.approx(game.seats / game.sides)
    assert {each.games for each in result.orders} == {12}


@pytest.mark.parametrize("name", ["four_by_four:good_neighbour", "four_by_four:teams"])
def test_the_figures_add_up_to_the_games_replayed_by_the_literal_rules(name):
    game, records = get_game(name), []
    result = lineup(FOUR[: game.seats], name, games=12, on_game=records.append)
    finals = {record: reference_for(name) for record in records}
    for record, final in finals.items():
        for move in record.actions:
            final.play(move)

    def check(scores, games):
        assert scores.games == len(games)
        for place, agent in enumerate(scores.agents):
            seats = [(finals[each], each.players.index(agent)) for each in games]
            shares = (
                np.array([it.rewards()[seat] * (game.sides - 1) + 1 for it, seat in seats])
                / game.sides
            )
            assert (scores.scores[place], scores.wins[place]) == pytest.approx(
                (shares.mean(), np.mean(shares == 1))
            )
            assert scores.totals[place] == pytest.approx(
                np.mean([it.totals()[seat] for it, seat in seats])
            )
            assert scores.points[place] == pytest.approx(
                np.mean([it.points[seat] for it, seat in seats])
            )

    check(result.overall, records)
    for order in result.orders:
        turns = {tuple(np.roll(order.agents, by)) for by in range(game.seats)}
        check(order, own := [each for each in records if each.players in turns])
        assert len({(tuple(each.actions[:4]), each.players) for each in own}) == 12
        assert len({tuple(each.actions[:4]) for each in own}) == 12 // game.seats
    for pair in result.pairings:
        sides = [[set(each.players[side::2]) for side in (0, 1)] for each in records]
        check(
            pair,
            [each for each, own in zip(records, sides, strict=True) if set(pair.agents) in own],
        )


def test_intervals_cover_the_long_run_score():
    agents = ["random", "mcts:4", "minimax:1"]
    truth = lineup(agents, "race", 9000, seed=1000, opening_moves=1)
    covered = [
        low <= score <= high
        for seed in range(60)
        for found in [lineup(agents, "race", 60, seed, opening_moves=1)]
        for own, true in zip(
            [*found.orders, found.overall], [*truth.orders, truth.overall], strict=True
        )
        for (low, high), score in zip(own.intervals, true.scores, strict=True)
    ]
    assert np.mean(covered) >= 0.93


def test_the_command(capsys):
    words = ["lineup", *FOUR, "--game", "four_by_four:teams", "--games", "4"]
    assert run([*words, "--json"]) == 0
    document = json.loads(capsys.readouterr().out)
    assert {"agents", "games", "scores", "intervals"} <= document["orders"][0].keys()
    assert run(words) == 0
    assert "heuristic + pretrained" in capsys.readouterr().out
    assert run([word for word in words if word != "random"]) == 2
    assert "has 4 seats, but 3 agents" in capsys.readouterr().err
