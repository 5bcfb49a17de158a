"""Networks and their files."""

import itertools
import json

import numpy as np
import pytest
import safetensors.numpy
import torch

from fourfold.agents import load_model, make_agent, make_network, save_model
from fourfold.agents.networks.build import build_network
from fourfold.agents.networks.config import KINDS, NetworkConfig
from fourfold.agents.networks.kinds.move_kinds import BoardKindNetwork
from fourfold.agents.networks.model_file import Model, weights_of
from fourfold.agents.networks.parts.table_lookup import SparseGradient, differentiate, sum_rows
from fourfold.core.storage import read_arrays, write_arrays
from fourfold.envs import Positions, get_game

from ...helpers import FIXTURES, random_positions
from ...reference import GAMES

AFTERSTATES = ["afterstates", "gated_afterstates"]
ROUNDING = {"colour_sets": 5e-3, "gated_afterstates": 2e-3}  # Their sums are larger than most.


def small_network(name="connect_four", kind="mlp"):
    game = get_game(name)
    kind = kind or NetworkConfig.default(game).kind
    return build_network(game, NetworkConfig(kind=kind, width=8, blocks=2), seed=0)


def pairings(*kinds):
    """Each game with each of `kinds`, and with those that only 4 par 4 has."""
    own = itertools.product(GAMES[1:4], ["board_kinds", *AFTERSTATES, "colour_sets"])
    windows = itertools.product(GAMES[:2], ["windows"])
    return [*itertools.product(GAMES, kinds), *own, *windows, (GAMES[0], "symmetric_patterns")]


@pytest.mark.parametrize(("name", "kind"), pairings(None, "mlp", "resnet"))
def test_outputs_fit_the_game_and_survive_a_file(name, kind, tmp_path):
    network, positions = small_network(name, kind), random_positions(name, 20)
    logits, values = network.evaluate(positions)
    game = positions.game
    assert (logits.shape, values.shape) == ((20, game.actions), (20, game.seats))
    assert np.allclose(values.sum(axis=1), 0, atol=1e-5)
    assert np.array_equal(values, np.roll(values, game.sides, axis=1))  # Partners agree.

    save_model(network, tmp_path / "model.safetensors")
    loaded_logits, loaded_values = load_model(tmp_path).evaluate(positions)
    assert np.allclose(loaded_logits, logits, atol=1e-6)
    assert np.allclose(loaded_values, values, atol=1e-6)


@pytest.mark.parametrize("width", [8, 37])
def test_a_symmetric_network_equals_a_literal_reading_of_both_images(width):
    network = make_network("connect_four", kind="symmetric_patterns", width=width, blocks=1)
    network.flag_weights.data = torch.linspace(-0.1, 0.1, 10)
    plain = make_network("connect_four", width=8)
    positions = random_positions("connect_four", 50)

    products = []
    for symmetry in (0, 1):
        numbers, codes = map(torch.from_numpy, plain.inputs(positions.transformed(symmetry)))
        sums = network.board(numbers) + network.table[codes].sum(dim=1)
        half = sums.shape[1] // 2
        products.append(sums[:, :half] * sums[:, half:])
    hidden = network.trunk(torch.cat(products, dim=1)) / 16
    flags = torch.from_numpy(plain.inputs(positions)[0]).view(-1, 7, 10)
    logits = network.policy(hidden) + flags @ network.flag_logits()
    expected = torch.hstack([logits, network.value(hidden)]).detach().numpy()

    assert np.allclose(np.hstack(network.evaluate(positions)), expected, atol=1e-5)
    assert np.allclose(np.hstack(network.evaluators()()(positions)), expected, atol=5e-4)


def test_the_pattern_tables_gradient_matches_finite_differences():
    rows = torch.randn(8, 4, dtype=torch.float64, requires_grad=True)
    codes = torch.tensor([[0, 4, 8], [0, 5, 0], [1, 4, 4]])

    def sums(rows):
        return sum_rows(torch.cat([torch.zeros(1, 4), rows]), codes)

    assert torch.allclose(sums(rows)[2], rows[0] + 2 * rows[3])
    assert torch.autograd.gradcheck(sums, rows)


def test_a_tables_lookups_give_sparse_gradients_and_its_other_uses_a_dense_one():
    table = torch.randn(9, 4, generator=torch.Generator().manual_seed(0), requires_grad=True)
    codes = torch.tensor([[0, 4, 8], [0, 5, 0], [1, 4, 4]])
    lookups = sum_rows(table, codes).sin().sum() + sum_rows(table, codes[:1]).sum()
    loss = lookups + table.square().sum()
    (expected,) = torch.autograd.grad(loss, table, retain_graph=True)

    (dense,), sparse = differentiate(loss, [table], table)
    assert len(sparse) == 2
    assert torch.equal(dense, 2 * table)
    torch.testing.assert_close(SparseGradient.join(sparse).add_to(dense), expected)
    assert differentiate(sum_rows(table, codes).sum(), [table], table)[0] == (None,)


def afterstates_errors(network, positions):
    """Return for each position how far the compiled form's outputs are from torch's.

    Rounding may change which of two like moves is an `afterstates` network's last candidate. Torch
    is therefore given the candidates that the compiled first stage picks.
    """
    compiled = np.hstack(network.evaluators()()(positions))
    first_stage = BoardKindNetwork._compiled_form(network)()(positions)
    afterstates = network._afterstates(positions, torch.from_numpy(first_stage[0]))
    inputs = [*network.inputs(positions)[:2], *afterstates]
    with torch.no_grad():
        torchs = np.hstack(network(*map(torch.from_numpy, inputs)))
    return np.abs(compiled - torchs).max(axis=1)


@pytest.mark.parametrize("name", GAMES[1:4])
@pytest.mark.parametrize("candidates", [1, 8])
@pytest.mark.parametrize("kind", AFTERSTATES)
def test_compiled_afterstates_equal_torchs_in_every_position(name, candidates, kind):
    network = make_network(name, kind=kind, width=8, candidates=candidates)
    network.after_weight.data.fill_(3)  # This multiplies the second stage's rounding errors.
    errors = afterstates_errors(network, random_positions(name, 200))
    assert errors.max() < 3 * ROUNDING.get(kind, 5e-4)


@pytest.mark.parametrize("name", GAMES[1:4])
def test_without_quantising_compiled_gated_afterstates_equal_torchs_closely(name):
    network = make_network(name, kind="gated_afterstates", width=22)
    positions = random_positions(name, 200)
    compiled = np.hstack(network._compiled_form(quantise=False)()(positions))
    errors = np.abs(compiled - np.hstack(network.evaluate(positions))).max(axis=1)
    assert np.quantile(errors, 0.9) < 2e-5


@pytest.mark.parametrize("name", GAMES[1:])
def test_shipped_afterstates_equal_torchs_in_every_position(name):
    network = load_model("pretrained:3", name)
    assert afterstates_errors(network, random_positions(name, 200)).max() < 0.04


# Connect Four has larger logits, and so larger errors. Its patch has far larger hidden units still.
TRAINED_ROUNDING = {("connect_four", "pretrained:3"): 0.04, ("connect_four", "pretrained"): 0.08}


@pytest.mark.parametrize(
    ("name", "kind"), [*pairings("pretrained", None, "mlp"), ("connect_four", "pretrained:3")]
)
def test_a_compiled_network_equals_torchs_in_any_batch(name, kind):
    positions = random_positions(name, 200)
    is_trained = kind in ("pretrained", "pretrained:3")
    network = make_agent(kind, name).network if is_trained else small_network(name, kind)
    compiled = network.evaluators()()
    together = np.hstack(compiled(positions))
    errors = np.abs(together - np.hstack(network.evaluate(positions))).max(axis=1)
    # Rounding may change which of two like moves is the last candidate.
    error = np.quantile(errors, 0.9 if network.config.kind in AFTERSTATES else 1)
    bound = TRAINED_ROUNDING.get((name, kind), 0.02) if is_trained else ROUNDING.get(kind, 5e-4)
    assert error < bound
    assert np.array_equal(np.hstack(compiled(positions[::-1]))[::-1], together)  # Remembered.
    assert np.array_equal(np.hstack(network.evaluators()()(positions[7:8])), together[7:8])


@pytest.mark.parametrize("count", [1, 5, 64])
def test_any_number_of_candidates_compiles_to_torchs_outputs(count):
    positions = random_positions("four_by_four:teams", 100)
    network = make_network(positions.game, kind="afterstates", width=8, candidates=count)
    assert network.inputs(positions)[2].shape == (100, count)
    errors = np.hstack(network.evaluators()()(positions)) - np.hstack(network.evaluate(positions))
    assert np.quantile(np.abs(errors).max(axis=1), 0.9) < 5e-4


@pytest.mark.parametrize("kind", ["move_kinds", *AFTERSTATES])
def test_the_gradient_by_kinds_is_torchs(kind):
    network = make_network(name := "four_by_four:good_neighbour", kind=kind, width=20)
    positions = random_positions(name, 70)
    weights = torch.randn(70, 256, generator=torch.Generator().manual_seed(0))
    weights *= torch.from_numpy(positions.masks())
    ours, torchs = (
        torch.autograd.grad((logits * weights).sum() + values[:, 0].sum(), [*network.parameters()])
        for logits, values in (
            network.predict(positions),
            network(*map(torch.from_numpy, network.inputs(positions))),
        )
    )
    torch.testing.assert_close(ours, torchs, rtol=1e-3, atol=1e-3)


def test_building_leaves_torchs_random_state_alone():
    before = torch.get_rng_state()
    small_network()
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("kind", KINDS)
def test_stored_models_still_give_their_outputs(kind):
    (file,) = FIXTURES.glob(f"models_*/{kind}.safetensors")
    network, expected = (
        load_model(file),
        json.loads(file.with_name("outputs.json").read_text("utf-8"))[kind],
    )
    position = Positions.after(network.game, expected["moves"])
    logits, values = network.evaluate(position)
    assert logits[position.masks() == 1] == pytest.approx(expected["logits"], abs=1e-4)
    assert values[0] == pytest.approx(expected["values"], abs=1e-4)


@pytest.fixture
def model(tmp_path):
    save_model(small_network(), tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: b"not a model at all",
        lambda content: content[:-10],
        lambda content: content[:-10] + bytes([content[-10] ^ 1]) + content[-9:],
        lambda content: content.replace(b'\\"width\\": 8', b'\\"width\\": 9'),
        lambda content: content.replace(b'\\"version\\"', b'\\"versiom\\"'),
    ],
)
def test_a_damaged_model_is_refused(model, damage):
    model.write_bytes(damage(model.read_bytes()))
    with pytest.raises(ValueError, match="damaged"):
        make_agent(model)


def test_a_halved_model_loads_at_full_size(model, tmp_path):
    Model.read(model).halved().write(tmp_path / "half.safetensors")
    whole, half = (weights_of(load_model(each)) for each in (model, tmp_path / "half.safetensors"))
    assert (tmp_path / "half.safetensors").stat().st_size < 0.65 * model.stat().st_size
    for name, weights in whole.items():
        assert half[name].dtype == np.float32
        assert np.allclose(half[name], weights, rtol=1e-3, atol=1e-7)


def test_other_files_are_refused(model):
    header, weights = read_arrays(model, "model", 3)
    del header["crc32"], header["version"]
    write_arrays(model, "model", 4, header, weights)
    with pytest.raises(ValueError, match="newer Fourfold"):
        load_model(model)
    write_arrays(model, "model", 1, header, {name: w * np.nan for name, w in weights.items()})
    with pytest.raises(ValueError, match="not all finite"):
        load_model(model)
    safetensors.numpy.save_file(weights_of(small_network()), model)
    with pytest.raises(ValueError, match="not a Fourfold model"):
        load_model(model)


def test_a_model_plays_only_its_own_game(model):
    assert make_agent(str(model)).game.name == "connect_four"
    with pytest.raises(ValueError, match="is for connect_four, and cannot play four_by_four:duel"):
        make_agent(str(model), "four_by_four")


def test_paths_are_taken_as_typed_and_built_in_names_win(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("random", "My-Run@home", "minimax"):
        (tmp_path / folder).mkdir()
        save_model(small_network(), tmp_path / folder / "model.safetensors")
    assert not hasattr(make_agent("random", "connect_four"), "network")
    assert make_agent("./random").simulations == 0
    assert make_agent("My-Run@home").simulations == 0
    assert make_agent("My-Run@home@20").simulations == 20


@pytest.mark.parametrize("size", [1e-12, 1, 1e6])
def test_a_compiled_network_is_as_accurate_with_weights_of_any_size_and_one_sign(size):
    network, positions = (
        make_network("connect_four", kind="mlp", width=301, blocks=1),
        random_positions("connect_four", 20),
    )
    for layer in (*network.layers, network.policy):  # Equal weights give the largest sums.
        layer.weight.data.fill_(size if layer is network.layers[1] else 0.1)
        layer.bias.data.zero_()
    logits = network.evaluators()()(positions)[0]
    assert np.allclose(logits, network.evaluate(positions)[0], rtol=2e-3, atol=0)


def test_a_step_at_the_largest_default_rate_cannot_saturate_the_symmetric_value_head():
    network = make_network("connect_four", kind="symmetric_patterns", width=96, blocks=1, seed=0)
    network.table.data *= 20  # As large as it grows in training.
    network.value.weight.data.zero_()
    positions = random_positions("connect_four", 200)

    _, values = network.predict(positions)
    values[:, 0].sum().backward()
    network.value.weight.data += 0.015 * network.value.weight.grad.sign()  # As AdamW steps.
    assert np.abs(network.evaluate(positions)[1]).max() < 0.99
