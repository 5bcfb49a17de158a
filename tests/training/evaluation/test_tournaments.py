"""Ratings, tournaments and their files."""

import csv

import numpy as np
import pytest
from PIL import Image

from fourfold.training import read_games, tournament
from fourfold.training.evaluation.ratings import fit_ratings
from fourfold.training.reports.tournament_files import write_tournament


def simulate(elo, sides, openings, random, decided=0.0):
    """Shares from the model itself. A part of the openings is won by one side whoever plays it."""
    strengths = 10 ** (np.array(elo) / 400)
    chances = strengths[:, None] / (strengths[:, None] + (sides - 1) * strengths)
    shares = random.binomial(sides, chances[..., None], (*chances.shape, openings)) / sides
    if sides == 2:
        shares = np.where(
            np.tri(len(elo), dtype=bool)[..., None], 1 - shares.swapaxes(0, 1), shares
        )
    return np.where(random.random(openings) < decided, 1 / sides, shares)


@pytest.mark.parametrize("sides", [2, 3, 4])
def test_many_games_give_the_true_ratings(sides):
    truth = [150, 0, 400, -100]
    shares = simulate(truth, sides, 20_000, np.random.default_rng(0))
    assert fit_ratings(shares, sides, anchor=1, resamples=10).elo == pytest.approx(truth, abs=6)


def test_three_to_one_is_191_points():
    shares = np.array([[0, 0.25], [0.75, 0]])[..., None].repeat(10_000, axis=2)
    assert fit_ratings(shares, 2, anchor=0, resamples=10).elo == pytest.approx([0, 190.85], abs=0.1)


@pytest.mark.parametrize(
    ("truth", "sides", "openings", "decided"),
    [
        ([0, 100, 300], 2, 50, 0),
        ([0, 700, 900, 1100], 2, 50, 0),  # The anchor is often swept.
        ([0, 150, 200], 3, 40, 0),
        ([0, 0, 0], 4, 50, 0.5),
    ],
)
def test_intervals_cover_the_truth(truth, sides, openings, decided):
    random = np.random.default_rng(0)
    fits = [
        fit_ratings(simulate(truth, sides, openings, random, decided), sides, 0, seed, 200)
        for seed in range(200)
    ]
    covered = np.mean([(fit.low <= truth) & (truth <= fit.high) for fit in fits], axis=0)[1:]
    assert covered.min() >= 0.89
    assert 0.92 <= covered.mean() <= 0.99


def test_a_clean_sweep_stays_finite_and_uncertain():
    shares = np.tri(5, k=-1)[..., None].repeat(100, axis=2)
    fit = fit_ratings(shares, 2, anchor=0)
    assert np.isfinite(fit).all()
    assert (np.diff(fit.elo) > 500).all()
    assert (fit.high - fit.low)[1:].min() > 200


def test_the_order_of_games_and_of_agents_does_not_matter():
    random = np.random.default_rng(0)
    shares, order = simulate([0, 50, 300, 800], 3, 30, random), [2, 0, 3, 1]
    shuffled = random.permuted(shares, axis=2)[order][:, order]
    assert fit_ratings(shuffled, 3, 1).elo == pytest.approx(fit_ratings(shares, 3, 0).elo[order])


def test_copies_of_one_agent_show_no_trend():
    result = tournament(["heuristic"] * 6, "connect_four", games=400)
    copies = sorted(result.ratings[:6], key=lambda standing: standing.agent)
    assert [each.agent for each in copies] == [
        "heuristic",
        *(f"heuristic #{n}" for n in range(2, 7)),
    ]
    assert np.ptp([each.elo for each in copies]) < 30
    assert (result.ratings[6].agent, result.ratings[6].elo) == ("random", 0)


@pytest.mark.parametrize(
    "name", ["connect_four", "four_by_four:free_for_all_3", "four_by_four:teams"]
)
def test_the_cross_table_adds_up_to_the_saved_games(name, tmp_path):
    agents = ["minimax:1", " Random", "heuristic"]
    result = tournament(agents, name, games=12, save_games=tmp_path / "games")
    again = tournament(agents[::-1], name, games=12)
    assert result.matches == again.matches
    assert [each.interval for each in result.ratings] == [each.interval for each in again.ratings]
    assert all(each.seconds_per_move > 0 for each in result.ratings)

    sides, shares = 3 if "3" in name else 2, {}
    for game in read_games(tmp_path / "games"):
        for seat, player in enumerate(names := game.players[:sides]):
            if names.count(player) == 1:
                share = (game.rewards[seat] * (sides - 1) + 1) / sides
                shares.setdefault((player, names[seat - 1]), []).append(share)
    assert [len(each) for each in shares.values()] == [12] * 6
    ranked = [each.agent for each in result.ratings]
    assert ranked[-1] == "Random"
    for agent, row in zip(ranked, result.cross_table(), strict=True):
        expected = [None if other == agent else np.mean(shares[agent, other]) for other in ranked]
        assert row == pytest.approx(expected)


def test_names_stay_text_in_the_files(tmp_path):
    name = '=HYPERLINK("x", "$\\bad$")'
    agent = type(
        "Odd", (), {"name": name, "act": lambda self, seen: seen["action_mask"].argmax()}
    )()
    result = tournament([agent], "connect_four", games=10)
    write_tournament(result, tmp_path)
    for file in ("ratings.csv", "cross_table.csv"):
        cells = {
            cell for row in csv.reader((tmp_path / file).read_text().splitlines()) for cell in row
        }
        assert f"'{name}" in cells
        assert name not in cells
    rows = csv.DictReader((tmp_path / "ratings.csv").read_text().splitlines())
    assert [float(row["elo"]) for row in rows] == [each.elo for each in result.ratings]
    assert np.array(Image.open(tmp_path / "ratings.png")).std() > 0


@pytest.mark.parametrize(
    ("agents", "games", "message"),
    [
        ("heuristic", 2, "a list of agents"),
        (["heuristic"] * 41, 2, "at most 40 agents"),
        (["heuristic"] * 10, 10**6, "the limit is 10,000,000"),
    ],
)
def test_bad_arguments(agents, games, message):
    with pytest.raises(ValueError, match=message):
        tournament(agents, "connect_four", games)
