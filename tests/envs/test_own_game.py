"""A user's game in a file of the current folder: its checks, its errors and its cache."""

import sys

import numpy as np
import pytest

from fourfold.envs import Positions, check_game, get_game, register_game, registry
from fourfold.envs.kernels import batches
from fourfold.training import load_config, train

from ..helpers import ROOT, run_python

SOURCE = (
    (ROOT / "tests" / "third_game.py").read_text("utf-8").replace('register_game("race", Race)', "")
)
SOURCE = SOURCE.replace('"race"', '"mine"')
NAME, STEP = "python:my_game:Race", "state[COUNT] += action + 1"


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    for table in ("_factories", "_import_paths"):
        monkeypatch.setattr(registry, table, getattr(registry, table).copy())
    yield tmp_path / "my_game.py"
    sys.modules.pop("my_game", None)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (STEP, f"{STEP}; state[5] = 0", "^play: it writes beyond"),
        ("(state[PLAYER] + 1) % rules.seats", "state[PLAYER] + 1", "^play: .* PLAYER at a seat"),
        (STEP, f"{STEP} - (np.random.random() < 0.02)", "^play: .* chance are not supported"),
        ("max_moves = GOAL", "max_moves = 3", "past max_moves = 3"),
        ("range(GOAL + 1)", "range(GOAL)", "^observe: it must overwrite"),
        ("= np.argmax(observation)", "= 0", "^restore: it gives another position"),
        ("state_size = COUNT + 1", "", "needs the attribute state_size"),
        (STEP, STEP.replace("action", "acton"), r"my_game.py, line 41 .* 'acton' is not defined$"),
        (STEP, f"{STEP} + int(np.zeros(3)[0])", "line 41 .* cannot allocate"),
        ("    return int(state[OVER]", "    int(state[OVER]", "total must return an integer"),
        ("def play(rules, state, action)", "def play(state)", r"must take \(rules, state, action"),
        ("@implements(contract.restore, RaceRules)", "", "needs the game's restore"),
    ],
)
def test_a_fault_leads_to_its_function(old, new, message, file):
    file.write_text(SOURCE.replace(old, new))
    with pytest.raises(ValueError, match=message) as caught:
        check_game(NAME)
    assert len(str(caught.value)) < 300


def test_its_kernels_are_cached_until_any_file_that_they_draw_on_changes(file):
    file.write_text(SOURCE.replace("GOAL = 12", "from sizes import GOAL"))
    script = f"from fourfold.envs import *; print(Positions.after({NAME!r}, '3 3').over[0])"

    def start(goal):
        file.with_name("sizes.py").write_text(f"GOAL = {goal}")
        done = run_python("-B", "-c", script, cwd=file.parent, FOURFOLD_CACHE_DIR="cache")
        return done.stdout, "Compiling" in done.stderr

    assert [start(7), start(7), start(6)] == [
        ("False\n", True),
        ("False\n", False),
        ("True\n", True),
    ]
    for path in file.parent.glob("cache/**/*.nb?"):
        path.write_bytes(path.read_bytes()[:-40])
    assert [start(6), start(6)] == [("True\n", True), ("True\n", False)]


def test_training_refuses_a_registered_game_of_chance(file):
    cell = {"__name__": "my_game"}
    file.write_text(SOURCE.replace(STEP, f"{STEP} - np.random.randint(2) * (action > 0)"))
    exec(compile(file.read_text("utf-8"), file, "exec"), cell)
    register_game("mine", cell["Race"])
    with pytest.raises(ValueError, match="games of chance are not supported"):
        train(load_config("mine"))


def test_only_a_users_own_name_may_be_registered_anew(file):
    for title in ("First", "Second"):
        kind = type("Mine", (type(get_game("connect_four")),), {"name": "mine", "title": title})
        register_game("mine", kind)
        assert get_game("mine").title == title
    with pytest.raises(ValueError, match="built-in"):
        register_game("Connect-Four", kind)


LARGER_FEATURES = """
from fourfold.envs.game import MoveKindFeatures

Race.board_features = MoveKindFeatures(blocks=1, block_numbers=2, aspects=1, kinds=9)
"""
WRITER = """
@implements(contract.{name}, RaceRules)
def {name}(rules, state, numbers, codes):
    numbers[:] = 0
    codes[:] = {code}
"""


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ({"features": 1}, 1),
        ({"board_features": 2}, 2),
        ({"features": 1, "board_features": 2}, 2),
    ],
)
def test_board_features_are_found_by_name_or_else_left_to_features(written, expected, file):
    writers = [WRITER.format(name=name, code=code) for name, code in written.items()]
    file.write_text("".join([SOURCE, LARGER_FEATURES, *writers]))
    position = Positions.start(NAME)
    numbers = np.empty((1, 2), np.float32)
    codes = np.empty((1, 3), np.int32)
    batches.board_features(position.game.rules, position.states, numbers, codes)
    assert codes.tolist() == [[expected] * 3]


def test_a_layout_without_its_function_is_refused(file):
    file.write_text(SOURCE + LARGER_FEATURES)
    with pytest.raises(ValueError, match="Race has no board_features: write one under"):
        get_game(NAME)
