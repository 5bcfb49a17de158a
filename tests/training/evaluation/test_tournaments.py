"""Ratings, tournaments and their files."""

import csv
import itertools
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fourfold.agents import make_agent, make_network, save_model
from fourfold.training import read_games, tournament
from fourfold.training.evaluation.tournaments.cross_table import cross_tabulate
from fourfold.training.evaluation.tournaments.nash import nash_average
from fourfold.training.evaluation.tournaments.ratings import Evidence, expected_shares, fit_ratings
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


def evidence_of(shares, sides):
    """From mean shares (agents, opponents, openings)."""
    agents, _, count = shares.shape
    pairs = (itertools.combinations if sides == 2 else itertools.permutations)(range(agents), 2)
    parts = [
        (
            np.tile([pair[0], *[pair[1]] * (sides - 1)], (count, 1)),
            sides * np.stack([shares[pair], *[(1 - shares[pair]) / (sides - 1)] * (sides - 1)], 1),
            np.arange(count),
            np.ones(count),
        )
        for pair in pairs
    ]
    return Evidence(*map(np.concatenate, zip(*parts, strict=True)))


def fit_matches(shares, sides, *arguments, **keywords):
    return fit_ratings(evidence_of(shares, sides), len(shares), *arguments, **keywords)


@pytest.mark.parametrize("sides", [2, 3, 4])
def test_many_games_give_the_true_ratings(sides):
    truth = [150, 0, 400, -100]
    shares = simulate(truth, sides, 20_000, np.random.default_rng(0))
    assert fit_matches(shares, sides, anchor=1, resamples=10).elo == pytest.approx(truth, abs=6)


def test_three_to_one_is_191_points():
    shares = np.array([[0, 0.25], [0.75, 0]])[..., None].repeat(10_000, axis=2)
    assert fit_matches(shares, 2, anchor=0, resamples=10).elo == pytest.approx([0, 190.85], abs=0.1)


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
        fit_matches(simulate(truth, sides, openings, random, decided), sides, 0, seed, 120)
        for seed in range(150)
    ]
    covered = np.mean([(fit.low <= truth) & (truth <= fit.high) for fit in fits], axis=0)[1:]
    assert covered.min() >= 0.89
    assert 0.92 <= covered.mean() <= 0.99


@pytest.mark.parametrize(
    ("truth", "sides", "openings"), [([0, 100, 300], 2, 5), ([0, 0, 99], 3, 4)]
)
def test_intervals_cover_the_truth_after_ten_games_a_pair(truth, sides, openings):
    random = np.random.default_rng(0)
    fits = [
        fit_matches(simulate(truth, sides, openings, random), sides, 0, 0, 200) for _ in range(200)
    ]
    assert 0.93 <= np.mean([((it.low <= truth) & (truth <= it.high))[1:] for it in fits]) <= 0.995


def test_numpy_2_0_0_gives_the_same_intervals(monkeypatch):
    def unique(array, **options):
        """Its inverse keeps the array's axes."""
        found = real(array, **options)
        return (found[0], found[1][:, None]) if options.get("return_inverse") else found

    def intervals():
        return [it.interval for it in tournament(["heuristic"], "connect_four", 20).ratings]

    expected, real = intervals(), np.unique
    monkeypatch.setattr(np, "unique", unique)
    assert intervals() == expected


def test_copies_can_sway_nash_averages_only_where_there_are_ties():
    tied = np.array([[0.5, 0.5, 0.9], [0.5, 0.5, 0.6], [0.1, 0.4, 0.5]])
    beaten = np.array([[0.5, 0.6, 0.9], [0.4, 0.5, 0.6], [0.1, 0.4, 0.5]])
    for scores, with_a_copy in ((tied, -0.6), (beaten, -0.8)):
        copied = scores[np.ix_([0, 0, 1, 2], [0, 0, 1, 2])]
        assert nash_average(copied)[1][-1] == pytest.approx(with_a_copy, abs=1e-4)
    assert nash_average(tied)[1][-1] == pytest.approx(-0.5, abs=1e-4)


def test_a_clean_sweep_stays_finite_and_uncertain():
    shares = np.tri(5, k=-1)[..., None].repeat(100, axis=2)
    fit = fit_matches(shares, 2, anchor=0)
    assert np.isfinite(fit).all()
    assert (np.diff(fit.elo) > 500).all()
    assert (fit.high - fit.low)[1:].min() > 200


def test_the_order_of_games_and_of_agents_does_not_matter():
    random = np.random.default_rng(0)
    shares, order = simulate([0, 50, 300, 800], 3, 30, random), [2, 0, 3, 1]
    shuffled = random.permuted(shares, axis=2)[order][:, order]
    assert fit_matches(shuffled, 3, 1).elo == pytest.approx(fit_matches(shares, 3, 0).elo[order])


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
            cell
            for row in csv.reader((tmp_path / file).read_text("utf-8").splitlines())
            for cell in row
        }
        assert f"'{name}" in cells
        assert name not in cells
    rows = csv.DictReader((tmp_path / "ratings.csv").read_text("utf-8").splitlines())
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


@pytest.mark.parametrize(("seats", "sides"), [(3, 3), (4, 2), (4, 4)])
def test_mixed_tables_give_the_true_ratings_and_no_misfit(seats, sides):
    truth, random = np.array([0, 150, 400, -100, 50]), np.random.default_rng(0)
    tables = random.permuted(np.tile(np.arange(5), (6000, 1)), axis=1)[:, :seats]
    strengths = (10 ** (truth[tables] / 400)).reshape(6000, -1, sides).prod(1) ** (sides / seats)
    chances = strengths / strengths.sum(axis=1, keepdims=True)
    evidence = Evidence(tables, random.multinomial(sides, chances), np.arange(6000), np.ones(6000))
    fit = fit_ratings(evidence, 5, 0, resamples=100)
    assert np.allclose(expected_shares(truth, tables, sides), chances)
    assert (np.abs(fit.elo - truth) <= fit.high - fit.low).all()
    assert (fit.high - fit.low).max() < 60
    assert not cross_tabulate(evidence, fit.elo, mixed=True)[1]


ROCK_PAPER_SCISSORS = np.array([[0.5, 0.1, 0.9], [0.9, 0.5, 0.1], [0.1, 0.9, 0.5]])


def test_a_copy_sways_the_ratings_of_a_cycle_but_not_its_nash_average():
    scores = ROCK_PAPER_SCISSORS[np.ix_([0, 1, 2, 2], [0, 1, 2, 2])]
    weights, averages = nash_average(scores)
    assert weights == pytest.approx([1 / 3, 1 / 3, 1 / 6, 1 / 6], abs=1e-6)
    assert not averages.any()
    evidence = evidence_of(scores[..., None].repeat(100, axis=2), 2)
    elo = fit_ratings(evidence, 4, 2, resamples=10).elo
    assert elo[0] > 50 > -50 > elo[1]
    assert cross_tabulate(evidence, elo, mixed=False)[1]


def test_the_nash_average_of_games_with_known_answers():
    weights, averages = nash_average(np.array([[0.5, 0.7, 0.9], [0.3, 0.5, 0.6], [0.1, 0.4, 0.5]]))
    assert (weights, averages) == (pytest.approx([1, 0, 0]), pytest.approx([0, -0.4, -0.8]))
    # In a cycle, each one's weight goes by the margin between the other two.
    uneven = np.array([[0.5, 0.6, 0.2], [0.4, 0.5, 0.7], [0.8, 0.3, 0.5]])
    assert nash_average(uneven)[0] == pytest.approx([2 / 6, 3 / 6, 1 / 6], abs=1e-6)
    assert nash_average(np.full((4, 4), 0.5))[0] == pytest.approx([0.25] * 4)
    for seed in range(30):
        scores = np.random.default_rng(seed).random((2 + seed, 2 + seed)).round(1 + seed % 2)
        assert ((scores - scores.T) @ nash_average(scores)[0]).max() < 1e-5


def test_results_that_follow_the_model_are_rarely_called_a_misfit():
    random, alarms = np.random.default_rng(0), 0
    for _ in range(100):
        evidence = evidence_of(simulate([0, 100, 300, 350, 900], 2, 50, random), 2)
        alarms += bool(
            cross_tabulate(evidence, fit_ratings(evidence, 5, 0, resamples=1).elo, False)[1]
        )
    assert alarms <= 3


@pytest.mark.parametrize("name", ["four_by_four:good_neighbour", "four_by_four:teams"])
def test_a_mixed_tournament_adds_up_to_its_games(name, tmp_path):
    agents = ["minimax:1", "heuristic", "random", "pretrained"]
    result = tournament(
        agents, name, 12, anchor="Heuristic", mixed=True, save_games=tmp_path / "games"
    )
    games, sides = read_games(tmp_path / "games"), 2 if "teams" in name else 3
    assert all(len(set(game.players)) == len(game.players) for game in games)
    assert {each.agent: each.elo for each in result.ratings}["heuristic"] == 0
    first, last = result.ratings[0].agent, result.ratings[-1].agent
    met = [game for game in games if {first, last} <= set(game.players)]
    met = [game for game in met if (game.players.index(first) - game.players.index(last)) % sides]
    rewards = np.mean([game.rewards[game.players.index(first)] for game in met])
    assert result.cross_table()[0][-1] == pytest.approx((rewards * (sides - 1) + 1) / sides)
    write_tournament(result, tmp_path)


def test_another_anchor_joins_in_place_of_random_and_repeats_narrow_no_rating():
    few, many = (
        tournament(["pretrained"], "connect_four", games, opening_moves=0, anchor="untrained")
        for games in (4, 400)
    )
    assert [each.agent for each in many.ratings] == ["pretrained", "untrained"]
    assert many.ratings[0].interval[0] < few.ratings[0].interval[0] + 100
    assert "games repeat" in many.notes()[0]


def test_an_entrant_that_is_the_anchor_plays_once_however_it_is_given(tmp_path, monkeypatch):
    def rated_agents(entrant, anchor):
        result = tournament([entrant, "heuristic"], "connect_four", 2, anchor=anchor)
        assert {standing.agent: standing.elo for standing in result.ratings}[result.anchor] == 0
        return [standing.agent for standing in result.ratings]

    monkeypatch.chdir(tmp_path)
    network = make_network("connect_four", kind="mlp", width=8, blocks=1)
    Path("run").mkdir()
    save_model(network, "run/model.safetensors")
    spellings = [network, make_agent(network), "./run", Path("run"), "run/model.safetensors"]
    for anchor in spellings:
        assert len(rated_agents("run", anchor)) == len(rated_agents(network, anchor)) == 2
    assert len(rated_agents("minimax:2", " Paranoid:02")) == 2
    assert len(rated_agents(make_agent("random", "connect_four"), "random")) == 2
    assert len(rated_agents("run@2", "./run@2")) == 2
    assert len(rated_agents("run@2", "run")) == 3
