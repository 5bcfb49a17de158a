"""The networks that read only the observation, beside what their windows literally hold."""

import numpy as np
import onnxruntime
import pytest

from fourfold.agents import load_model, make_network, save_model
from fourfold.agents.networks.config import NetworkConfig
from fourfold.agents.networks.grid import windows_of
from fourfold.agents.onnx_export import export_onnx
from fourfold.envs import action_images, get_game

from ...helpers import random_positions
from ...reference import GROUPS, SQUARES, straight_lines


def numbered(groups, columns):
    return {frozenset(columns * row + column for row, column in group) for group in groups}


def board_of(rows, columns, planes):
    game = get_game("connect_four")
    return type(
        "Board",
        (type(game),),
        {"features": None, "observation_high": np.ones((rows, columns, planes), np.int8)},
    )()


def arguments_of(network, method, positions):
    """What `forward` hands to one of the network's methods."""
    seen, original = [], getattr(network, method)
    setattr(network, method, lambda *arguments: seen.extend(arguments) or original(*arguments))
    network.evaluate(positions)
    return [each.numpy() for each in seen]


def test_shapes_cover_the_board_and_are_cut_down_to_it():
    def placed(game, shape):
        return [frozenset(window) for window in windows_of(game, shape)]

    assert set(placed(get_game("connect_four"), "line4")) == numbered(straight_lines(6, 7), 7)
    assert set(placed(get_game("four_by_four"), "2x2")) == numbered(SQUARES, 8)
    assert len(placed(board_of(3, 3, 2), "line4")) == 8
    assert placed(board_of(2, 2, 2), "6x1") == [{0, 2}, {1, 3}]
    assert len(placed(board_of(2, 2, 2), "line1")) == 4


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [(["row"], "no shape"), (["5x5"], "16 cells"), (["line0"], "16 cells"), ([], "at least 1")],
)
def test_a_wrong_shape_is_named(shapes, cause):
    with pytest.raises(ValueError, match=cause):
        make_network("connect_four", kind="windows", windows=shapes)


@pytest.mark.parametrize(
    ("shape", "kind"),
    [
        ((3, 3, 2), "windows"),
        ((7, 9, 3), "windows"),
        ((1, 13, 1), "mlp"),
        ((8, 8, 12), "mlp"),
        ((99, 99, 2), "mlp"),
    ],
)
def test_windows_are_the_default_where_they_fit(shape, kind):
    assert NetworkConfig.default(board_of(*shape)).kind == kind


def test_each_row_stands_for_one_windows_contents_with_one_mover():
    positions, shapes = random_positions("connect_four", 300), ["Line4 ", "3×2"]
    network = make_network("connect_four", kind="windows", windows=shapes, width=4)
    windows = [*windows_of(positions.game, "line4"), *windows_of(positions.game, "3x2")]
    cells, meanings, rows = (positions.observations() @ [1, 2]).reshape(300, -1), {}, {}
    codes = arguments_of(network, "_hidden", positions)[1]
    for board, mover, own in zip(cells, positions.players, codes, strict=True):
        for window, row in zip(windows, own, strict=True):
            contents = tuple(board[list(window)])
            meaning = (window, mover, contents) if any(contents) else None
            assert meanings.setdefault(row, meaning) == meaning
            assert rows.setdefault(meaning, row) == row
    assert rows[None] == 0
    assert 3000 < len(meanings) <= max(meanings) < len(network.table)


def test_a_windows_kind_is_its_set_of_colours_from_the_colour_played():
    positions = random_positions("four_by_four", 20)
    network = make_network("four_by_four", kind="colour_sets", width=4)
    numbers, codes = arguments_of(network, "_weigh", positions)
    for observation, own_numbers, own_codes in zip(
        positions.observations(), numbers, codes, strict=True
    ):
        for colour in range(4):
            expected = {}
            for group in GROUPS:
                shown = [
                    (each - colour) % 4
                    for cell in group
                    for each in observation[cell][:4].nonzero()[0]
                ]
                kind = 32 * (group in SQUARES) + 16 * (len(set(shown)) < len(shown))
                expected[numbered([group], 8).pop()] = kind + sum(1 << each for each in set(shown))
            windows = [frozenset(row.nonzero()[0]) for row in network.code_to_moves]
            assert dict(zip(windows, own_codes[colour], strict=True)) == expected
            counts = np.bincount([*expected.values()], minlength=64)
            assert np.allclose((4 * own_numbers[colour, :64]) ** 2, counts, atol=1e-3)


def test_colour_sets_treat_turned_boards_and_cycled_colours_alike():
    positions = random_positions("four_by_four:teams", 192)
    network = make_network(positions.game, kind="colour_sets", width=8)
    images = action_images(positions.game)
    cycles = np.flatnonzero((np.diff(images[:, ::64] // 64) % 4 == 1).all(axis=1))
    symmetries = np.resize(cycles, len(positions))
    logits, values = network.evaluate(positions)
    image_logits, image_values = network.evaluate(positions.transformed(symmetries))
    assert len(cycles) == 32
    assert np.allclose(np.take_along_axis(image_logits, images[symmetries], 1), logits, atol=1e-4)
    assert np.allclose(image_values, values, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "kind"), [("connect_four", "windows"), ("four_by_four", "colour_sets")]
)
def test_an_onnx_file_takes_the_observation_as_it_is(name, kind, tmp_path):
    save_model(make_network(name, kind=kind, windows=["line3"], width=8, blocks=1), tmp_path)
    network, positions = load_model(tmp_path), random_positions(name, 37)
    export_onnx(network, tmp_path / "net.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "net.onnx")
    outputs = session.run(None, {"observations": positions.observations().astype(np.float32)})
    assert network.config.windows == ["line3"]
    assert np.allclose(np.hstack(outputs), np.hstack(network.evaluate(positions)), atol=1e-4)


@pytest.mark.parametrize(
    ("name", "kind"), [("connect_four", "windows"), ("four_by_four", "colour_sets")]
)
def test_low_precision_reads_the_same_windows(name, kind):
    network, positions = make_network(name, kind=kind, width=8), random_positions(name, 30)
    method = "_hidden" if kind == "windows" else "_weigh"
    exact = arguments_of(network, method, positions)[1]
    assert np.array_equal(
        arguments_of(network.placed("cpu", "bfloat16"), method, positions)[1], exact
    )
