"""Kernels compile once, notice edits in any file, and run where nothing can be cached."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from fourfold.envs import jit
from fourfold.envs.compiling.cache import cached_dispatcher, compiled_files

from ..helpers import ROOT, run_python

SCRIPT = """
from fourfold.envs import Positions, get_game
print(Positions.start(get_game("connect_four")).players[0])
"""


def test_the_cache_serves_later_starts_until_the_rules_change(tmp_path):
    for folder in ("core", "envs"):
        shutil.copytree(ROOT / folder, tmp_path / "fourfold" / folder)

    def start():
        done = run_python("-c", SCRIPT, cwd=tmp_path, FOURFOLD_CACHE_DIR=str(tmp_path / "cache"))
        return done.stdout.strip(), "Compiling" in done.stderr

    assert start() == ("0", True)
    assert start() == ("0", False)
    rules = tmp_path / "fourfold" / "envs" / "connect_four" / "rules.py"
    rules.write_text(rules.read_text("utf-8").replace("[PLAYER] = first_player", "[PLAYER] = 1"))
    assert start() == ("1", True)


def test_kernels_run_without_a_writable_cache(tmp_path):
    (tmp_path / "file").touch()
    done = run_python("-c", SCRIPT, FOURFOLD_CACHE_DIR=str(tmp_path / "file" / "cache"))
    assert done.stdout == "0\n"
    assert "set FOURFOLD_CACHE_DIR" in done.stderr


def test_a_file_whose_constant_is_compiled_in_counts_as_a_source():
    files = {
        path.relative_to(Path(jit.__file__).parents[1]).as_posix() for path in compiled_files()
    }
    assert "agents/networks/grid.py" in files
    assert "training/config.py" not in files


def test_running_without_the_compiler_is_refused_in_one_line():
    done = run_python("-m", "fourfold.cli", "check", "connect_four", NUMBA_DISABLE_JIT="1")
    assert done.returncode != 0
    assert done.stderr.startswith("fourfold: NUMBA_DISABLE_JIT is not supported")
    assert done.stderr.count("\n") == 1


def test_an_entry_without_a_game_is_compiled_once_for_all_games(tmp_path):
    (tmp_path / "shared.py").write_text(
        "from fourfold.envs.jit import entry_without_game\n"
        "add = entry_without_game(lambda first, second: first + second)"
    )
    script = "from shared import add; print(add(1, 2), add(0.5, 2), add.unchecked(0, 0)(3, 4))"
    for is_first_start in (True, False):
        done = run_python("-c", script, cwd=tmp_path, FOURFOLD_CACHE_DIR="cache")
        assert done.stdout == "3 2.5 7\n", done.stderr
        assert ("Compiling" in done.stderr) == is_first_start
    assert [path.name for path in tmp_path.glob("cache/*/*")] == ["fourfold.envs.jit.NoGame"]


def triple(number):
    return 3 * number


def flip_a_byte(content, place):
    return content[:place] + bytes([content[place] ^ 0x10]) + content[place + 1 :]


DAMAGES = {
    "empty": lambda content: b"",
    "cut in half": lambda content: content[: len(content) // 2],
    "without its last byte": lambda content: content[:-1],
    "zeroed": lambda content: bytes(len(content)),
    "noise": lambda content: np.random.default_rng(0).bytes(len(content)),
    "one byte near the start": lambda content: flip_a_byte(content, 7),
    "one byte in the middle": lambda content: flip_a_byte(content, len(content) // 2),
    "naming no file": lambda content: content.replace(b"triple", b"tri/le"),
}


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"], ids=["index", "machine code"])
def test_a_damaged_cache_file_is_compiled_again_and_replaced(pattern, damage, tmp_path):
    def must_compile():
        dispatcher = cached_dispatcher(triple, tmp_path, {})
        assert dispatcher(14) == 42
        return bool(dispatcher.stats.cache_misses)

    assert [must_compile(), must_compile()] == [True, False]
    (file,) = tmp_path.rglob(pattern)
    file.write_bytes(DAMAGES[damage](file.read_bytes()))
    assert [must_compile(), must_compile()] == [True, False]


def test_a_game_plays_rightly_from_a_garbled_cache(tmp_path):
    def start():
        script = "from fourfold.envs import *; print(Positions.start('connect_four', 1, 1).states)"
        done = run_python("-c", script, FOURFOLD_CACHE_DIR=str(tmp_path))
        assert done.stdout == "[[1 0 0 0]]\n", done.stderr
        return "Compiling" in done.stderr

    assert start()
    (file,) = tmp_path.rglob("*.nbc")
    file.write_bytes(DAMAGES["one byte in the middle"](file.read_bytes()))
    assert [start(), start()] == [True, False]
