"""The outputs of a user's network in an ONNX file."""

import numpy as np
import onnxruntime
import pytest
import torch
from torch import nn

from fourfold.agents import make_agent, make_network
from fourfold.agents.onnx_export import export_onnx, network_inputs

from ...helpers import random_positions

GAME = "connect_four"


class UnsortedHeads(nn.Module):
    """It has one value, and heads that are out of order. The settings name only some of them."""

    def __init__(self, game, config):
        super().__init__()
        self.layer = nn.Linear(84, 7 + 1 + 3 * 2)

    def forward(self, boards):
        outputs = self.layer(boards.flatten(1))
        logits, mover, reply, length, extra = outputs.split([7, 1, 2, 2, 2], dim=1)
        return logits, mover[:, 0].tanh(), {"reply": reply, "length": length, "extra": extra}


class HeadThatExportsWrongly(UnsortedHeads):
    def forward(self, boards):
        logits, values, heads = super().forward(boards)
        return logits, values, heads | {"reply": heads["reply"] + torch.compiler.is_exporting()}


def test_each_output_has_its_own_name(tmp_path):
    heads = {"reply": 2, "length": 2}
    network = make_network(GAME, kind=f"python:{__name__}:UnsortedHeads", heads=heads)
    export_onnx(network, tmp_path / "net.onnx")

    positions = random_positions(GAME, 5)
    logits, values, heads = network.predict_all(positions)
    expected = {"logits": logits, "values": values}
    expected |= {f"head_{name}": heads[name] for name in ("extra", "length", "reply")}

    session = onnxruntime.InferenceSession(tmp_path / "net.onnx")
    assert [output.name for output in session.get_outputs()] == list(expected)
    outputs = session.run(None, network_inputs(make_agent(network), positions.observations()))
    for output, wanted in zip(outputs, expected.values(), strict=True):
        np.testing.assert_allclose(output, wanted.detach(), atol=1e-5)


def test_a_head_that_differs_from_torchs_stops_the_export(tmp_path):
    network = make_network(GAME, kind=f"python:{__name__}:HeadThatExportsWrongly")
    with pytest.raises(ValueError, match="head_reply output differs"):
        export_onnx(network, tmp_path / "net.onnx")
    assert not (tmp_path / "net.onnx").exists()
