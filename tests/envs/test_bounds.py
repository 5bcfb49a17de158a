"""With Numba's bounds checks on, no kernel of the games indexes beyond an array.

The checks are chosen when Numba is imported, so each test starts a process. Its kernels are cached
apart from the others. Wide stores are not checked in this way, but by the margins of `check_game`.
"""

from ..helpers import ROOT, run_python

# Without optimisation, the kernels compile sooner.
CHECKED = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "0"}

USE_EVERY_KERNEL = """
import sys
from fourfold.envs import BatchEnv, check_game, get_game

for name in sys.argv[1:]:
    check_game(name)
    batch = BatchEnv(name, 50, seed=0, reward="points" if get_game(name).has_points else "outcome")
    batch.reset()
    for _ in range(70):
        batch.step(batch.sample_actions())
"""


def test_the_games_stay_within_their_arrays():
    games = ["connect_four", "four_by_four", "four_by_four:good_neighbour", "four_by_four:teams"]
    done = run_python("-c", USE_EVERY_KERNEL, *games, **CHECKED)
    assert done.returncode == 0, done.stderr


def test_the_checks_catch_an_index_out_of_range_even_in_a_cached_game(tmp_path):
    race = (ROOT / "tests" / "third_game.py").read_text("utf-8")
    sound = "return int(state[OVER] != 0 and"
    assert sound in race
    (tmp_path / "race.py").write_text(race.replace(sound, "return 0 * state[3] + int(True and"))
    script = "import race, fourfold.envs as envs; envs.Positions.start('race', 2)[:1].totals()"

    def run(**settings):
        return run_python("-c", script, cwd=tmp_path, FOURFOLD_CACHE_DIR="cache", **settings)

    assert run(**CHECKED | {"NUMBA_BOUNDSCHECK": "0"}).returncode == 0
    assert "IndexError: index is out of bounds" in run(**CHECKED).stderr
