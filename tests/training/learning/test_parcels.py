"""What actors send equals what they played, without Ray."""

import importlib.util
import pickle

import numpy as np
import pytest

from fourfold.agents.networks.kinds.build import build_network
from fourfold.core.threads import Crew
from fourfold.envs import get_game
from fourfold.envs.kernels.randomness import make_streams
from fourfold.training import load_config, train
from fourfold.training.alphazero import workers as alphazero
from fourfold.training.alphazero.selfplay import SelfPlay
from fourfold.training.learning.opponents import Opponents
from fourfold.training.ppo import workers as ppo
from fourfold.training.ppo.rollout import RolloutConfig

from ...helpers import TINY
from ...reference import GAMES


def configured(name, **settings):
    config = load_config(name, TINY | settings)
    return config, build_network(get_game(name), config.network, 0)


@pytest.mark.parametrize("name", GAMES)
def test_alphazeros_examples_arrive_whole_and_smaller(name):
    config, network = configured(name)
    worker, evaluate = (
        alphazero.Worker(network, 5, config.selfplay, config.opponents, 0),
        network.evaluators()(),
    )
    local, checked = SelfPlay(network.game, config.selfplay, make_streams(0, 5, 7), games=5), 0
    for _ in range(3):
        parcel = worker.play((7,), None)
        steps = [local.step(evaluate) for _ in range(config.selfplay.moves)]
        arrived, _ = alphazero.unpack(network, parcel)
        for field, got in enumerate(arrived.examples):
            wanted = np.concatenate([step.examples[field] for step in steps])
            assert np.allclose(got, wanted, rtol=0, atol=1e-3)
        assert np.array_equal(arrived.rewards, np.concatenate([step.rewards for step in steps]))
        checked += len(arrived.lengths)
    assert checked >= 5
    assert len(pickle.dumps(parcel)) < len(pickle.dumps(steps)) / 2


@pytest.mark.parametrize("name", GAMES)
def test_ppos_experience_arrives_whole(name):
    opponents = {"fixed": 1, "agents": ["random"], "pool": 1}
    config, network = configured(name, algorithm="ppo", opponents=opponents)
    rollouts = RolloutConfig(opening_range=(0, 4), gae_lambda=0.7)
    worker = ppo.Worker(network, 20, rollouts, config.opponents, 0)
    arrived = ppo.unpack(network, worker.play((7,), None))
    local = Opponents(network, config.opponents, 1)
    local.update_pool(0)
    random = np.random.default_rng([0, 7])
    (played,) = ppo.play_batch(rollouts, local, make_streams(0, 20, 7), random, Crew()).rollouts
    assert 0 < len(arrived.rows) < len(arrived.games.moves)
    assert np.array_equal(arrived.rewards, played.rewards)
    assert np.array_equal(arrived.experience.states, played.experience.states)
    for got, wanted in zip(arrived.experience[1:], played.experience[1:], strict=True):
        assert np.allclose(got, wanted, rtol=0, atol=1e-3)


def test_a_missing_extra_is_named_before_any_work(monkeypatch, tmp_path):
    config, find = load_config("connect_four", {"backend": "Ray"}), importlib.util.find_spec
    monkeypatch.setattr(
        "importlib.util.find_spec", lambda name: None if name == "ray" else find(name)
    )
    with pytest.raises(ValueError, match=r"pip install -e '.\[ray\]'"):
        train(config, tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("address", "cause"), [("head", "HOST:PORT"), ("head:6379", "needs the ray backend")]
)
def test_an_address_that_would_not_be_used_is_refused(address, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        train(load_config("connect_four", {"ray_address": address}), tmp_path)
