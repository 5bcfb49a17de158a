"""The search, pinned to what 0.2.0 found with an evaluator that is the same on every processor."""

import json
from pathlib import Path

import numpy as np
import pytest

from fourfold.agents import Search
from fourfold.envs.kernels.randomness import make_streams

from ...helpers import random_positions

PINS = Path(__file__).with_name("pinned_search.json")
POSITIONS = 12
PRIME = 257
CASES = {
    "two seats": ("connect_four", 200, {}),
    "two seats, exploring": ("connect_four", 32, {"explore": True}),
    "two seats and many moves": ("four_by_four:duel", 64, {}),
    "three seats": ("four_by_four:free_for_all_3", 64, {}),
    "four seats, exploring": ("four_by_four:free_for_all_4", 32, {"explore": True}),
    "teams, for points": ("four_by_four:teams", 64, {"reward": "points"}),
}


def fixed_evaluator(positions):
    """Hash each observation in integers, and divide by powers of two, so nothing is rounded."""
    game = positions.game
    observations = positions.observations().reshape(len(positions), -1).astype(np.int64)
    inputs = np.arange(1, observations.shape[1] + 1)[:, None]
    outputs = np.arange(1, game.actions + game.seats + 1)
    weights = (inputs * inputs * outputs + 7 * inputs * outputs * outputs) % PRIME
    hashes = (observations @ weights + 31 * outputs) % PRIME - PRIME // 2
    return hashes[:, : game.actions] / 64, hashes[:, game.actions :] / 256


def search(case):
    game, simulations, settings = CASES[case]
    positions = random_positions(game, POSITIONS)
    streams = make_streams(0, POSITIONS)
    return Search(game, simulations, **settings).run(fixed_evaluator, positions, streams=streams)


@pytest.mark.parametrize("case", CASES)
def test_the_search_finds_what_it_always_found(case):
    pinned = json.loads(PINS.read_text("utf-8"))[case]
    found = search(case)
    assert found.actions.tolist() == pinned["actions"]
    assert found.candidates.tolist() == pinned["candidates"]
    assert found.candidate_visits.tolist() == pinned["candidate_visits"]
    # Maths libraries may differ in the last bit of `exp`.
    np.testing.assert_allclose(found.values, pinned["values"], rtol=0, atol=2e-6)
    np.testing.assert_allclose(
        found.candidate_policy, pinned["candidate_policy"], rtol=0, atol=1e-5
    )
