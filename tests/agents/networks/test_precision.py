"""The choice of a precision, on a mock device."""

import pytest
import torch

from fourfold.agents import Network, NetworkConfig
from fourfold.agents.networks.precision import fastest_precision
from fourfold.envs import get_game


@pytest.mark.parametrize(
    ("fitting", "chosen"), [("bfloat16", "bfloat16"), ("float32", "float32"), (None, "float32")]
)
def test_a_precision_that_runs_out_of_memory_loses_to_one_that_fits(fitting, chosen, monkeypatch):
    predict_all = Network.predict_all

    def predict_if_it_fits(network, positions):
        precision = "bfloat16" if network.mixed_precision else "float32"
        if precision != fitting:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return predict_all(network, positions)

    monkeypatch.setattr(Network, "predict_all", predict_if_it_fits)
    monkeypatch.setattr(Network, "to", lambda network, device: network)
    config = NetworkConfig(kind="mlp", width=8, blocks=1)
    assert fastest_precision(get_game("connect_four"), config, "cuda", 4) == chosen
