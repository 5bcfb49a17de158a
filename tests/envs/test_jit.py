"""Kernels compile once, notice edits in any file, and run where nothing can be cached."""

import shutil
from pathlib import Path

from fourfold.envs import jit
from fourfold.envs.compiling.cache import compiled_files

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
