"""Search, networks and model files, through their public names."""

import json

import numpy as np
import pytest
import torch
from torch import nn

from fourfold.agents import Network, Search, load_model, make_agent, make_network, save_model
from fourfold.agents.networks.model_file import Model
from fourfold.envs import Positions, get_game

from ..helpers import FIXTURES, random_positions
from ..reference import GAMES

TEAMS = "four_by_four:teams"


class TwoHeads(Network):
    def __init__(self, game, config):
        super().__init__(game, config)
        self.sizes = [game.actions, game.seats, config.options["extra"]]
        self.layer = nn.Linear(game.observation_high.size, sum(self.sizes))

    def forward(self, boards):
        logits, values, extra = self.layer(boards.flatten(1)).split(self.sizes, dim=1)
        return logits, values.tanh(), {"extra": extra}


@pytest.mark.parametrize("name", GAMES)
def test_a_search_gives_the_same_however_it_is_batched(name):
    network, positions = make_network(name, width=16), random_positions(name, 150)
    found, other = (
        Search(name, 32, explore=True, seed=1, **sizes).run(network, positions)
        for sizes in ({"threads": 2}, {"threads": 1, "batch_size": 7})
    )
    assert np.mean(found.actions == other.actions) > 0.97  # Sums may be rounded in another order.
    assert found.policy.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert not (found.policy + found.visits)[positions.masks() == 0].any()
    assert found.visits.sum(axis=1).max() == 32
    assert found.values.shape == (150, get_game(name).seats)


def test_values_come_with_the_movers_first_from_any_kind_of_network():
    class Plain(nn.Module):
        def forward(self, boards):
            return torch.zeros(len(boards), 7), torch.zeros(len(boards), 2)

    def function(positions):
        return np.zeros((len(positions), 7)), np.zeros((len(positions), 2))

    wins = [Positions.after("connect_four", "121212", first) for first in (0, 1)]
    for network in (make_network("connect_four"), Plain(), function):
        found = Search("connect_four").run(network, Positions.concatenate(wins))
        assert (found.actions.tolist(), found.values.tolist()) == ([0, 0], [[1, -1]] * 2)
    assert len(Search("connect_four").run(function, wins[0][:0]).policy) == 0


def test_search_and_agents_use_the_present_weights():
    network, start = make_network("connect_four"), Positions.start("connect_four")
    search, agent = Search("connect_four", 2), make_agent(network, simulations=2)
    for column in (1, 5):
        network.policy.bias.data[column] += 100 * column
        assert search.run(network, start).actions == agent.act_on(start) == column


@pytest.mark.parametrize("temperature", [0.5, 2])
def test_a_temperature_sharpens_or_flattens_the_policy(temperature):
    network, position = make_network("connect_four"), Positions.after("connect_four", "111111")
    network.policy.bias.data = torch.arange(7.0) / 2
    agent = make_agent(network, temperature=temperature, seed=0)
    policy, values = agent.predict(position.observations())
    assert (policy[0, 0], policy.sum(), values.shape) == (0, pytest.approx(1), (1, 2))
    wanted = policy[0] ** (1 / temperature)
    drawn = np.bincount(agent.act_on(position[[0] * 10_000])) / 10_000
    assert drawn == pytest.approx(wanted / wanted.sum(), abs=0.015)


def test_a_network_with_options_and_a_further_head_is_saved_whole(tmp_path):
    network = make_network(TEAMS, kind=f"python:{__name__}:TwoHeads", options={"extra": 3})
    save_model(network, tmp_path / "new" / "mine.safetensors")
    positions, loaded = (
        random_positions(TEAMS, 5),
        load_model(tmp_path / "new" / "mine.safetensors"),
    )
    extra = network.predict_all(positions)[2]["extra"]
    assert (extra.shape, extra.requires_grad) == ((5, 3), True)
    assert torch.equal(loaded.predict_all(positions)[2]["extra"], extra)
    network.more = nn.Linear(1, 1)
    with pytest.raises(ValueError, match="add no layers"):
        save_model(network, tmp_path / "other.safetensors")


def test_a_stored_model_that_plays_for_points_still_opens():
    network = load_model(FIXTURES / "models_v2" / "points.safetensors")
    stored = json.loads((FIXTURES / "models_v2" / "outputs.json").read_text("utf-8"))
    values = network.evaluate(Positions.after(TEAMS, stored["moves"]))[1]
    assert (network.reward, values[0]) == ("points", pytest.approx(stored["values"], abs=1e-5))


@pytest.mark.parametrize("simulations", [0, 8])
def test_a_network_that_gives_nan_gets_no_move_and_no_file(simulations, tmp_path):
    network = make_network("connect_four", kind="mlp")
    network.value.bias.data[0] = np.nan
    with pytest.raises(ValueError, match="not finite"):
        make_agent(network, simulations=simulations).act_on(Positions.start("connect_four"))
    with pytest.raises(ValueError, match="no longer finite"):
        save_model(network, tmp_path)


def test_a_model_for_another_version_of_its_environment_is_refused(tmp_path):
    model = Model.read(FIXTURES / "models_v1" / "mlp.safetensors")
    Model(model.header | {"env": "other_v7"}, model.arrays).write(tmp_path / "model.safetensors")
    with pytest.raises(ValueError, match="other_v7"):
        make_agent(tmp_path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda start: Positions("four_by_four", start.states), "must be int64 of shape"),
        (lambda start: Positions(start.game, start.states.astype("i4")), "not int32"),
        (lambda start: Positions(start.game, start.states - 1), "PLAYER must be"),
        (lambda start: start.random_moves(np.zeros(1, np.uint64)), "streams must be"),
        (lambda start: start.observations(2), "each seat must be"),
        (lambda start: make_network(TEAMS).predict(start), "expected Positions of four_by"),
        (lambda start: Search(start.game).run(lambda _: (np.ones((3, 6)), 0), start), r"\(3, 6\)"),
        (
            lambda start: Search(start.game).run(print, Positions.after(start.game, "1212121")),
            "over",
        ),
        (lambda start: make_network(start.game, widht=3), "did you mean 'width'"),
        (lambda start: make_agent("random", start.game, temperature=1), "only a network"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call(Positions.start("connect_four", 3))
