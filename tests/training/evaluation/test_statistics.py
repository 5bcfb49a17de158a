"""How often each end of an interval misses, by seeded simulation."""

import numpy as np
import pytest
import scipy.stats

from fourfold.training.evaluation.statistics import (
    difference_interval,
    mean_interval,
    seed_interval,
    share_interval,
)

SCORECARD_ROUNDS = [200, 200, 150, 200, 120, 200, 200, 200, 200]
WEAK_RUN = [0.064, 0.045, 0.067, 0.045, 0.025, 0.045, 0.036, 0.095, 0.175]
TRIALS = 4000
MOST_MISSES = 0.032  # 2.5%, and three standard errors of the simulation.


def simulate_matches(random, score, rounds, games_in_a_round=2, count=1000):
    """Return the scores (count,) and the intervals (count, 2) of many matches."""
    shares = random.binomial(games_in_a_round, score, (count, rounds)) / games_in_a_round
    return shares.mean(axis=1), np.array([share_interval(match) for match in shares])


def miss_rates(intervals, truth):
    lows, highs = np.transpose(intervals)
    return np.mean(truth < lows), np.mean(truth > highs)


@pytest.mark.parametrize("games_in_a_round", [1, 2, 4])
@pytest.mark.parametrize("score", [0.05, 0.5, 0.98])
def test_neither_end_of_a_matchs_interval_misses_too_often(score, games_in_a_round):
    random = np.random.default_rng(0)
    _, intervals = simulate_matches(random, score, 200, games_in_a_round, TRIALS)
    assert max(miss_rates(intervals, score)) < MOST_MISSES


@pytest.mark.parametrize("truths", [WEAK_RUN, [0.5] * 9, [0.9] * 9, [0.98] * 9])
def test_neither_end_of_a_scorecards_interval_misses_too_often(truths):
    random = np.random.default_rng(0)
    scores = []
    intervals = []
    for truth, rounds in zip(truths, SCORECARD_ROUNDS, strict=True):
        match_scores, match_intervals = simulate_matches(random, truth, rounds)
        drawn = random.integers(len(match_scores), size=TRIALS)
        scores.append(match_scores[drawn])
        intervals.append(match_intervals[drawn])

    combined = list(map(mean_interval, np.stack(scores, 1), np.stack(intervals, 1)))
    misses = miss_rates(combined, np.mean(truths))
    assert max(misses) < MOST_MISSES
    assert sum(misses) > 0.01  # It is not needlessly wide.


def test_neither_end_of_an_interval_over_seeds_misses_too_often():
    scores, intervals = simulate_matches(np.random.default_rng(0), 0.97, 200, count=6000)
    combined = list(map(seed_interval, scores.reshape(-1, 3), intervals.reshape(-1, 3, 2)))
    assert max(miss_rates(combined, 0.97)) < MOST_MISSES


def test_a_difference_that_rarely_shows_is_not_ruled_out():
    differences = np.random.default_rng(0).random((TRIALS, 200)) < 0.017
    intervals = [difference_interval(sample, 200) for sample in differences]
    assert max(miss_rates(intervals, 0.017)) < MOST_MISSES


@pytest.mark.parametrize("wins", [0, 1, 10, 100, 199, 200])
def test_on_wins_and_losses_it_is_close_to_clopper_and_pearsons(wins):
    exact = scipy.stats.binomtest(wins, 200).proportion_ci()
    assert share_interval(np.arange(200) < wins) == pytest.approx(exact, abs=0.0012)


def test_the_mean_of_one_estimate_keeps_its_interval_and_of_sweeps_pools_them():
    assert mean_interval([0.9], [(0.8, 0.95)]) == pytest.approx((0.8, 0.95))
    pooled = share_interval(np.ones(800))
    assert mean_interval([1] * 4, [share_interval(np.ones(200))] * 4) == pytest.approx(pooled, 1e-3)
