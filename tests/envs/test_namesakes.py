"""Games whose rules classes have one name each get their own machine code."""

import importlib
import pickle
import sys

import pytest

from fourfold.envs import Positions, contract, get_game, register_game, registry

from ..helpers import ROOT, run_python

RACE = (ROOT / "tests" / "third_game.py").read_text("utf-8")
RACE = RACE.replace('register_game("race", Race)', "").replace('"race"', '"mine"')

# The helper is too long to be merged into its callers, so they look it up by its symbol.
TINY_GAME = """
from typing import NamedTuple
from fourfold.envs import contract
from fourfold.envs.jit import kernel

class Rules(NamedTuple):
    seats: int = 2

@kernel
def helper(number):
    for _ in range(number):
        STEPS
    return ANSWER + (number == -1)

@contract.implements(contract.total, Rules)
def total(rules, state, seat):
    return helper(seat) + helper(seat + 1) - helper(seat + 2)
""".replace("STEPS", "\n        ".join(f"number ^= number * {n} >> 3" for n in range(3, 100, 2)))

CALLERS = """
from fourfold.envs import contract
from fourfold.envs.jit import entry, routine
from fourfold.envs.kernels.calls import caller

@entry
def by_entry(rules):
    return contract.total(rules, 0, rules.seats)

@routine
def by_routine(rules):
    return contract.total(rules, 0, rules.seats)

def ask(*games):
    for rules in games:
        print(by_entry(rules), caller(by_routine.address(rules), rules)(rules))
"""


def tiny_game(answer):
    return TINY_GAME.replace("ANSWER", str(answer))


@pytest.fixture
def run(tmp_path):
    """Run a script that has `ask`, and return the answers and whether it had to compile."""
    (tmp_path / "callers.py").write_text(CALLERS)

    def run_script(script):
        script = f"from callers import ask\n{script}"
        done = run_python("-B", "-c", script, cwd=tmp_path, FOURFOLD_CACHE_DIR="cache")
        assert done.returncode == 0, done.stderr
        return [int(word) for word in done.stdout.split()], "Compiling" in done.stderr

    return run_script


def test_cached_games_keep_their_own_code(run, tmp_path):
    for name, answer in (("one", 1), ("two", 2)):
        (tmp_path / f"{name}.py").write_text(tiny_game(answer))
        assert run(f"import {name}; ask({name}.Rules())") == ([answer, answer], True)

    script = "import one, two; ask(one.Rules(), two.Rules(), one.Rules())"
    assert run(script) == ([1, 1, 2, 2, 1, 1], False)


def test_a_module_that_is_imported_again_gets_its_own_cached_code(run, tmp_path):
    script = "import sys, pathlib\ngames = []\n"
    import_again = """
pathlib.Path("game.py").write_text({!r})
sys.modules.pop("game", None)
import game
ask(game.Rules())
games.append(game.Rules())
"""
    for answer in (1, 2):
        assert run(script + import_again.format(tiny_game(answer))) == ([answer, answer], True)

    for answer in (1, 2, 1):
        script += import_again.format(tiny_game(answer))
    assert run(script + "ask(*games)") == ([1, 1, 2, 2, 1, 1] * 2, False)


def test_namesakes_in_one_module_and_in_the_main_script_keep_their_own_code(run, tmp_path):
    first = tiny_game(1).replace("helper", "first_helper")
    (tmp_path / "both.py").write_text(f"{first}\nFirst = Rules\n{tiny_game(2)}")

    script = f"{tiny_game(3)}\nimport both\nask(both.First(), both.Rules(), Rules(), both.First())"
    assert run(script)[0] == [1, 1, 2, 2, 3, 3, 1, 1]


@pytest.fixture
def import_race(tmp_path, monkeypatch):
    """Write the race with another goal as `my_game`, and import that afresh."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for table in ("_factories", "_import_paths"):
        monkeypatch.setattr(registry, table, getattr(registry, table).copy())

    def import_with_goal(goal):
        (tmp_path / "my_game.py").write_text(RACE.replace("GOAL = 12", f"GOAL = {goal}"))
        sys.modules.pop("my_game", None)
        importlib.invalidate_caches()
        return importlib.import_module("my_game")

    yield import_with_goal
    sys.modules.pop("my_game", None)


@pytest.mark.parametrize("is_registered", [False, True])
def test_an_edited_game_takes_over_its_name(import_race, is_registered):
    module = import_race(7)
    if is_registered:
        register_game("mine", module.Race)
    old = get_game("python:my_game:Race")
    assert not Positions.after(old, "3 3").over[0]

    import_race(6)
    new = get_game("python:my_game:Race")
    assert Positions.after(new, "3 3").over[0]
    assert Positions.after("mine", "3 3").over[0]
    assert not Positions.after(old, "3 3").over[0]
    assert type(pickle.loads(pickle.dumps(new.rules))) is type(new.rules)
    # Otherwise Numba would take a slow path in each call for the new game.
    assert type(new.rules).__name__ != type(old.rules).__name__


def test_a_rules_class_refuses_a_second_version_of_a_function(import_race):
    module = import_race(7)
    contract.implements(contract.total, module.RaceRules)(module.total)
    with pytest.raises(ValueError, match="RaceRules already has another total"):
        contract.implements(contract.total, module.RaceRules)(module.heuristic)
