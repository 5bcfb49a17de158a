"""Connect Four's fourth network, and the step of its recipe that mends its last lost games."""

import re
import zlib

import numpy as np
import pytest

from fourfold.agents import Search, load_model
from fourfold.agents.networks.devices import one_torch_thread
from fourfold.agents.networks.model_file import Model
from fourfold.agents.pretrained import pretrained_file
from fourfold.envs import Positions, get_game
from fourfold.training import accuracy, load_config, refute
from fourfold.training.config_files import dump_config
from scripts.proof import bystanders
from scripts.proof.__main__ import mend
from scripts.proof.detectors import DetectorTeacher, add_detectors, new_detectors
from scripts.proof.outputs import wins_at_once
from scripts.proof.patch import ADDED_WIDTH, join, new_patch

from ...helpers import random_positions

GAME = "connect_four"
FOURTH_CHECKSUM = 1547771299
STILL_WON = "4522133227513336"  # The third network plays into this position, and then goes wrong.
MISJUDGED = "37576177566775232431"  # Here its values also mislead a short search.


def test_the_fourth_is_small_and_stays_for_good():
    file = pretrained_file(get_game(GAME), "pretrained:4")
    assert file.stat().st_size < 10_000_000
    assert zlib.crc32(file.read_bytes()) == FOURTH_CHECKSUM


def test_the_fourth_says_that_it_started_from_the_third_and_met_no_other():
    fourth = Model.read(pretrained_file(get_game(GAME), "pretrained:4"))
    assert fourth.seen > load_model("pretrained:3", GAME).provenance.seen
    assert len(fourth.seen) == 2  # The other is itself, before it had its patch.


def test_the_fourth_wins_where_the_third_goes_wrong():
    assert refute("pretrained:3", opening=STILL_WON).wins_every_game is False
    assert refute("pretrained:4", opening=STILL_WON).wins_every_game is True


def test_the_fourth_makes_clearly_fewer_mistakes_than_the_third():
    third, fourth = (accuracy(name).overall for name in ("pretrained:3", "pretrained:4"))
    assert fourth.rate < third.interval[0]


def test_the_fourths_gates_seldom_open_in_other_positions():
    positions = random_positions(GAME, 20_000, seed=5)
    positions = positions[~positions.over & ~wins_at_once(positions)]
    network = load_model("pretrained:4", GAME)
    logits, _ = network.evaluate(positions)

    network.policy.weight.data[:, -ADDED_WIDTH:] = 0
    without_the_patch, _ = network.evaluate(positions)
    differs = np.abs(logits - without_the_patch).max(axis=1) > 0.01
    assert differs.mean() < 0.001


def test_a_patch_adds_only_its_open_gates_to_the_logits():
    base = load_model("pretrained:3", GAME)
    patch = new_patch(base, seed=0)
    patch.policy.weight.data.normal_(std=0.1)
    positions = random_positions(GAME, 500, seed=0)
    positions = positions[~positions.over & ~wins_at_once(positions)]

    base_logits, base_values = base.evaluate(positions)
    gates, _ = patch.evaluate(positions)
    logits, values = join(base, patch).evaluate(positions)
    assert (gates > 0).any()
    assert (gates < 0).any()
    np.testing.assert_allclose(logits, base_logits + gates.clip(min=0), atol=1e-3)
    np.testing.assert_allclose(values, base_values, atol=1e-4)


def test_detectors_force_their_moves_and_change_not_one_bit_elsewhere():
    base = load_model("pretrained:3", GAME)
    positions = random_positions(GAME, 3000, seed=1)
    positions = positions[~positions.over & ~wins_at_once(positions)]
    joined = join(base, new_patch(base, seed=0))
    logits_before, values_before = joined.evaluators()()(positions)

    corrected = Positions.after(GAME, STILL_WON)
    worst_move = int(base.evaluate(corrected)[0].argmin())
    detectors = new_detectors(base)
    with one_torch_thread():
        teacher = DetectorTeacher(base, detectors, seed=0)
        teacher.teach({corrected.states[0].tobytes(): worst_move}, positions)
    add_detectors(joined, detectors)

    assert Search(GAME, 32).run(joined, corrected).actions[0] == worst_move
    logits, values = joined.evaluators()()(positions)
    assert np.array_equal(logits, logits_before)
    assert np.array_equal(values, values_before)


def test_the_recipe_mends_a_small_tree_with_and_without_search(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(bystanders, "BATCHES_OF_GAMES", 1)
    monkeypatch.setattr(bystanders, "BATCH_SIZE", 100)
    third = Model.read(pretrained_file(get_game(GAME), "pretrained:3"))
    mended = tmp_path / "mended.safetensors"
    with one_torch_thread():
        mend(third, Positions.after(GAME, MISJUDGED)).write(mended)

    progress = capsys.readouterr().out
    assert re.search("not won with 0 simulations: [1-9]", progress)
    assert re.search("not won with 32 simulations: [1-9]", progress)
    for search in ("", "@32"):
        assert refute(f"pretrained:3{search}", opening=MISJUDGED).wins_every_game is False
        assert refute(f"{mended}{search}", opening=MISJUDGED).wins_every_game is True


@pytest.mark.parametrize(
    ("game", "written_under", "meaning"),
    [
        (GAME, "pretrained:3", "pretrained:3@8"),
        (GAME, "pretrained:4", "pretrained@8"),
        ("four_by_four:duel", "pretrained:3", "pretrained:3@8"),
        ("four_by_four:teams", "pretrained:3", "pretrained@8"),
        ("four_by_four:teams", "pretrained:2", "pretrained:2@8"),
    ],
)
def test_a_stored_config_is_pinned_only_if_its_own_game_has_a_newer_network(
    game, written_under, meaning, tmp_path
):
    text = dump_config(load_config(game, {"evaluation.opponent": "pretrained@8"}))
    stored = tmp_path / "config.toml"
    stored.write_text(re.sub(r'"pretrained:\d"', f'"{written_under}"', text), "utf-8")
    assert load_config(stored).evaluation.opponent == meaning
