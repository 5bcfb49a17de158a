"""What a user's module or function may return, wherever it comes in."""

import numpy as np
import pytest
import torch
from torch import nn

from fourfold.agents import Network, Search, load_model, make_agent, make_network, save_model
from fourfold.envs import get_game
from fourfold.training import load_config, train

from ...helpers import TINY, random_positions

GAME = "connect_four"
TEAMS = "four_by_four:teams"
KIND = f"python:{__name__}:Linear"


class Linear(nn.Module):
    """One layer. Tests replace `policy` and `value`, which finish its outputs."""

    def __init__(self, game, config=None):
        super().__init__()
        self.actions = game.actions
        self.layer = nn.Linear(game.observation_high.size, game.actions + 1)

    def policy(self, logits, is_legal):
        return logits

    def value(self, movers):
        return movers

    def forward(self, boards):
        logits, movers = self.layer(boards.flatten(1)).split([self.actions, 1], dim=1)
        is_legal = boards[:, 0].sum(dim=2) == 0  # In Connect Four, the top row tells.
        return self.policy(logits, is_legal), self.value(movers.tanh())


def as_function(module):
    def evaluate(positions):
        high = np.maximum(positions.game.observation_high, 1)
        return module(torch.tensor(positions.observations() / high, dtype=torch.float32))

    return evaluate


def search(network, game=GAME, **settings):
    return Search(game, 8, seed=0, **settings).run(network, random_positions(game, 20))


WAYS_IN = {
    "agent": lambda game: make_agent(Linear(get_game(game)), game),
    "kind": lambda game: make_network(game, kind=KIND),
    "search": lambda game: search(Linear(get_game(game)), game),
    "function": lambda game: search(as_function(Linear(get_game(game))), game),
}
PROBABILITIES = {
    "softmax": lambda logits, legal: logits.softmax(1),
    "in bfloat16": lambda logits, legal: logits.bfloat16().softmax(1),
    "masked first": lambda logits, legal: logits.masked_fill(~legal, -torch.inf).softmax(1),
    "times the mask": lambda logits, legal: logits.softmax(1) * legal,
    "masked last": lambda logits, legal: logits.softmax(1).masked_fill(~legal, -torch.inf),
}
LOGITS = {
    "zeros": lambda logits, legal: torch.zeros_like(logits),
    "ones": lambda logits, legal: torch.ones_like(logits),
    "sevenths": lambda logits, legal: 0 * logits + 1 / 7,
    "the mask": lambda logits, legal: legal.float(),
    "log-softmax": lambda logits, legal: logits.log_softmax(1),
    "small and positive": lambda logits, legal: logits.sigmoid() / 10,
    "masked": lambda logits, legal: logits.masked_fill(~legal, -torch.inf),
}
each_way_in = pytest.mark.parametrize("way_in", WAYS_IN.values(), ids=WAYS_IN)


@each_way_in
@pytest.mark.parametrize("policy", PROBABILITIES.values(), ids=PROBABILITIES)
def test_probabilities_are_refused(way_in, policy, monkeypatch):
    monkeypatch.setattr(Linear, "policy", staticmethod(policy))
    with pytest.raises(ValueError, match="return logits"):
        way_in(GAME)


@each_way_in
@pytest.mark.parametrize("policy", LOGITS.values(), ids=LOGITS)
def test_honest_logits_are_taken(way_in, policy, monkeypatch):
    monkeypatch.setattr(Linear, "policy", staticmethod(policy))
    way_in(GAME)


def test_a_softmax_is_refused_before_it_has_learned_anything(monkeypatch):
    monkeypatch.setattr(Linear, "policy", lambda self, logits, legal: (0 * logits).softmax(1))
    with pytest.raises(ValueError, match="return logits"):
        make_network(GAME, kind=KIND)


def test_a_stored_network_with_a_softmax_opens_but_does_not_play(tmp_path, monkeypatch):
    save_model(make_network(GAME, kind=KIND), tmp_path)
    monkeypatch.setattr(Linear, "policy", staticmethod(PROBABILITIES["softmax"]))
    assert isinstance(load_model(tmp_path), Network)
    with pytest.raises(ValueError, match="return logits"):
        make_agent(tmp_path)


@each_way_in
@pytest.mark.parametrize(
    "value",
    [lambda movers: 50 + movers, lambda movers: torch.cat([movers, -movers], 1).softmax(1)],
    ids=["too large", "probabilities"],
)
def test_values_on_another_scale_are_refused(way_in, value, monkeypatch):
    monkeypatch.setattr(Linear, "value", staticmethod(value))
    with pytest.raises(ValueError, match="values from -1 to 1"):
        way_in(GAME)


@pytest.mark.parametrize("game", [GAME, TEAMS])
@pytest.mark.parametrize("shape", [(-1,), (-1, 1)])
def test_one_value_is_the_movers_and_its_negative_the_other_sides(game, shape):
    module = Linear(get_game(game))
    signs = torch.tensor([1, -1] * (get_game(game).seats // 2))
    observations = random_positions(game, 5).observations()

    module.value = lambda movers: movers * signs
    expected_values = make_agent(module, game).predict(observations)[1]
    expected_search = search(module, game, threads=1)

    module.value = lambda movers: movers.reshape(shape)
    assert np.array_equal(make_agent(module, game).predict(observations)[1], expected_values)
    for network in (module, as_function(module)):
        assert np.allclose(search(network, game).values, expected_search.values, atol=1e-5)


@pytest.mark.parametrize("algorithm", ["alphazero", "ppo"])
def test_a_network_with_one_value_trains(algorithm, tmp_path):
    settings = {"algorithm": algorithm, "network.kind": KIND}
    no_matches = {"evaluation.games": 0, "evaluation.final_games": 0}
    run = train(load_config(GAME, TINY | settings | no_matches), tmp_path)
    first = make_network(GAME, kind=KIND, seed=run.config.seed)
    assert load_model(tmp_path).module.layer.bias[-1] != first.module.layer.bias[-1]


@each_way_in
def test_one_value_is_refused_with_more_sides(way_in):
    with pytest.raises(ValueError, match=r"one value .* has 3 sides"):
        way_in("four_by_four:free_for_all_3")


def test_one_value_is_refused_for_points():
    with pytest.raises(ValueError, match="with reward=points"):
        search(as_function(Linear(get_game(TEAMS))), TEAMS, reward="points")
