"""Further heads on the built-in networks."""

import json

import numpy as np
import onnxruntime
import pytest
import torch

from fourfold.agents import load_model, make_agent, make_network, save_model
from fourfold.agents.networks.config import KINDS
from fourfold.agents.onnx_export import export_onnx, network_inputs
from fourfold.envs import Positions, get_game

from ...helpers import FIXTURES, as_in_a_new_process, random_positions
from ...reference import GAMES

HEADS = {"Owner": 5, "keys": 1}  # Names keep their case, and may be like torch's own.


@pytest.mark.parametrize("kind", KINDS)
def test_heads_are_linear_in_the_features_and_change_nothing_else(kind, tmp_path, monkeypatch):
    game = next(name for name in GAMES if KINDS[kind].fits(get_game(name)))
    plain, positions = make_network(game, kind=kind, width=8), random_positions(game, 6)
    save_model(make_network(game, kind=kind, width=8, heads=HEADS), tmp_path)
    as_in_a_new_process(monkeypatch)
    network = load_model(tmp_path)
    *outputs, heads = network.predict_all(positions)
    assert all(map(torch.equal, outputs, plain.predict(positions)))
    assert {name: each.shape[1] for name, each in heads.items()} == HEADS
    weights, features = network.state_dict(), network.features(positions)
    assert torch.equal(features, plain.features(positions))
    wanted = features @ weights["heads.Owner_head.weight"].T + weights["heads.Owner_head.bias"]
    assert torch.allclose(heads["Owner"], wanted, atol=1e-6)


def test_an_export_has_them(tmp_path):
    network, positions = (
        make_network("connect_four", width=8, heads=HEADS),
        random_positions("connect_four", 4),
    )
    export_onnx(network, tmp_path / "it.onnx")
    inputs = network_inputs(make_agent(network), positions.observations())
    (found,) = onnxruntime.InferenceSession(tmp_path / "it.onnx").run(["head_Owner"], inputs)
    assert np.allclose(found, network.predict_all(positions)[2]["Owner"].detach(), atol=1e-5)


def test_a_stored_model_still_gives_its_head():
    network = load_model(FIXTURES / "models_v3" / "heads.safetensors")
    expected = json.loads((FIXTURES / "models_v3" / "outputs.json").read_text("utf-8"))
    heads = network.predict_all(Positions.after(network.game, expected["moves"]))[2]
    assert heads["owner"][0].tolist() == pytest.approx(expected["owner"], abs=1e-4)


@pytest.mark.parametrize(
    "heads", [{"a": 0}, {"a": 2.5}, {"a": "3"}, {"a": 10**6}, {"a b": 1}, {"a": {"b": 1}}, 3]
)
def test_bad_heads_are_refused(heads):
    with pytest.raises(ValueError, match="heads"):
        make_network("connect_four", heads=heads)
