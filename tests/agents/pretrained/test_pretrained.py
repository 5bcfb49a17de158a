"""The shipped networks, and networks in other runtimes."""

import zlib

import numpy as np
import onnxruntime
import pytest
import torch

from fourfold.agents import load_model, make_agent, save_model
from fourfold.agents.networks.build import build_network
from fourfold.agents.networks.config import NetworkConfig
from fourfold.agents.networks.model_file import Model, weights_of
from fourfold.agents.onnx_export import network_inputs
from fourfold.agents.pretrained import RELEASES, STRANGERS, pretrained_file
from fourfold.cli.main import run
from fourfold.core.settings import flatten
from fourfold.envs import get_game
from fourfold.training import evaluate, load_config
from fourfold.training.config_files import settings_of

from ...helpers import random_positions
from ...reference import GAMES

GOOD_NEIGHBOUR = "four_by_four:good_neighbour"
FIRST_CHECKSUMS = [261406956, 3416109958, 4088750713, 1602094311, 1226446959, 2923001123]
THIRD_CHECKSUMS = {
    "connect_four": 1280815060,
    "four_by_four:duel": 1248578434,
    GOOD_NEIGHBOUR: 3685457076,
    "four_by_four:teams": 1199526442,
    "four_by_four:free_for_all_3": 4217236953,
    "four_by_four:free_for_all_4": 3764669580,
}
FOURTH_CHECKSUMS = {"four_by_four:duel": 1071272812, GOOD_NEIGHBOUR: 1467118864}


@pytest.mark.parametrize("name", GAMES)
def test_each_beats_a_baseline(name):
    baseline = "minimax:2" if get_game(name).sides == 2 else "minimax:1"
    match = evaluate("pretrained", baseline, name, games=120)
    assert match.interval[0] > match.par


@pytest.mark.parametrize("name", GAMES)
def test_the_newest_from_scratch_is_small_and_was_made_by_its_shipped_config(name):
    release = "pretrained:3" if name == "connect_four" else "pretrained"  # See test_proof.py.
    file = pretrained_file(get_game(name), release)
    header, config = Model.read(file).header, load_config(f"{file.stem}_pretrained")
    assert file.stat().st_size < 10_000_000
    assert (header["game"], header["env"]) == (name, get_game(name).env_name)
    assert header["training"]["seconds"] == pytest.approx(60 * config.minutes, rel=0.05)
    recorded, shipped = flatten(header["training"]["config"]), settings_of(config)
    for key in shipped.keys() & recorded.keys():
        is_moot = key.startswith(("evaluation.", "precision")) or config.why_ignored(key)
        assert is_moot or recorded[key] == shipped[key], key


@pytest.mark.parametrize(("name", "checksum"), [*zip(GAMES, FIRST_CHECKSUMS, strict=True)])
def test_the_first_release_stays_for_good(name, checksum):
    file = pretrained_file(get_game(name), "pretrained:1")
    assert zlib.crc32(file.read_bytes()) == checksum
    stored, named = (weights_of(load_model(each, name)) for each in (file, "Pretrained:1"))
    assert all(np.array_equal(stored[key], named[key]) for key in stored)


@pytest.mark.parametrize("name", [name for name in GAMES if name != GOOD_NEIGHBOUR])
def test_a_newer_network_beats_the_first(name):
    match = evaluate(
        "pretrained", "pretrained:1", name, games=2400 if name == "connect_four" else 1200
    )
    assert match.interval[0] > match.par


@pytest.mark.parametrize(("name", "checksum"), THIRD_CHECKSUMS.items())
def test_the_third_stays_for_good_and_does_better_among_strangers_whom_it_never_met(name, checksum):
    assert zlib.crc32(pretrained_file(get_game(name), "pretrained:3").read_bytes()) == checksum
    third, second = (
        sum(evaluate(agent, each, name, games=120).score for each in STRANGERS)
        for agent in ("pretrained:3", "pretrained:2")
    )
    assert third > second
    files = (pretrained_file(get_game(name), each) for each in (*STRANGERS, *RELEASES[:2]))
    seen = Model.read(pretrained_file(get_game(name), "pretrained:3")).seen
    assert len(seen) > 8 if get_game(name).sides > 2 else not seen
    assert not seen & {"minimax:1", *(Model.read(each).digest for each in files)}


@pytest.mark.parametrize(("name", "checksum"), FOURTH_CHECKSUMS.items())
def test_the_fourth_stays_for_good_and_beats_the_third_whom_it_never_met(name, checksum):
    game = get_game(name)
    file = pretrained_file(game, "pretrained:4")
    assert zlib.crc32(file.read_bytes()) == checksum

    match = evaluate("pretrained:4", "pretrained:3", name, games=2400)
    assert match.interval[0] > match.par

    held_out = [pretrained_file(game, other) for other in (*STRANGERS, *RELEASES[:3])]
    digests = {Model.read(other).digest for other in held_out}
    assert not Model.read(file).seen & {"minimax:1", *digests}


def test_the_name_wins_over_a_folder_and_needs_a_game(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pretrained").mkdir()
    assert make_agent(" PreTrained@5", "four_by_four:teams+one_point_per_move").simulations == 5
    with pytest.raises(ValueError, match="name the game"):
        make_agent("pretrained")


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("connect_four", None),
        ("connect_four", "symmetric_patterns"),
        (GOOD_NEIGHBOUR, None),
        ("four_by_four:teams", None),
        ("four_by_four:duel", "resnet"),
    ],
)
def test_onnxruntime_gives_torchs_outputs(name, kind, tmp_path):
    model, file = "pretrained", tmp_path / "net.onnx"
    if kind:
        model = str(tmp_path / "model.safetensors")
        save_model(
            build_network(get_game(name), NetworkConfig(kind=kind, width=8, blocks=1), 0), model
        )
    assert run(["export", model, "--game", name, "--onnx", str(file)]) == 0
    session, agent = onnxruntime.InferenceSession(file), make_agent(model, name)
    assert session.get_modelmeta().custom_metadata_map["game"] == name
    assert torch.__path__[0].encode() not in file.read_bytes()
    for count in (1, 37):
        positions = random_positions(name, count, seed=1)
        outputs = session.run(["logits", "values"], network_inputs(agent, positions.observations()))
        assert np.allclose(
            np.hstack(outputs), np.hstack(agent.network.evaluate(positions)), atol=1e-3
        )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("minimax:2 --onnx a.onnx", "not a network"),
        ("pretrained@8 --onnx a.onnx", "leave out the @"),
        ("pretrained --onnx model.safetensors", ".onnx"),
    ],
)
def test_export_refuses_what_it_cannot_write(arguments, cause, capsys):
    assert run(["export", "--game", "connect_four", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err
