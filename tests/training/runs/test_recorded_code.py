"""What a run records of a user's code is what it runs, whatever was imported before."""

import importlib
import os
import runpy
import shutil
import sys
from pathlib import Path

import pytest

from fourfold.core.user_code import UserCode
from fourfold.core.user_code.files import SourceFile
from fourfold.training import load_config, read_metrics, resume, train
from fourfold.training.runs.folder import RunFolder

from ...helpers import run_python
from .test_identity import SMALL

LOSS = """from fourfold.training import ppo

def loss(logits, values, batch):
    return ppo.loss(logits, values, batch) | {"weight": %s}
"""
MODULES = ("idea", "other_idea", "shared", "shared.sizes")


@pytest.fixture(autouse=True)
def _a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    write("shared/sizes.py", "WEIGHT = 1")
    yield
    for name in MODULES:
        sys.modules.pop(name, None)


def write(name, text):
    """Every version has the same time, so Python would trust bytecode of the same size."""
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
    os.utime(name, (1e9, 1e9))
    importlib.invalidate_caches()


def fit(out, module="idea", **arguments):
    config = load_config("connect_four", SMALL | {"learner.loss": f"python:{module}:loss"})
    return train(config, out, quiet=True, **arguments)


def weights_used(run):
    return {metrics["weight"] for metrics in read_metrics(run)}


def recorded(run, name):
    inputs = RunFolder(run).inputs
    return (inputs.code_folder(inputs.latest_record()) / name).read_text("utf-8")


@pytest.mark.parametrize(
    "importing",
    [
        "from shared.sizes import WEIGHT",
        "from shared import sizes; WEIGHT = sizes.WEIGHT",
        "import shared.sizes; WEIGHT = shared.sizes.WEIGHT",
    ],
)
def test_a_helper_that_was_edited_after_it_was_imported_runs_as_edited(importing):
    write("idea.py", f"{importing}\n{LOSS % 'WEIGHT'}")
    users_module = importlib.import_module("idea")
    for weight in (2, 3):
        write("shared/sizes.py", f"WEIGHT = {weight}")
        run = fit(f"run-{weight}")
        assert weights_used(run) == {weight} == {users_module.WEIGHT}
        assert recorded(run, "shared/sizes.py") == f"WEIGHT = {weight}"


def test_an_edit_reaches_every_module_that_shares_the_helper():
    for module in ("idea", "other_idea"):
        write(f"{module}.py", f"from shared.sizes import WEIGHT\n{LOSS % 'WEIGHT'}")
        fit(f"first-{module}", module)
    write("shared/sizes.py", "WEIGHT = 2")
    for module in ("idea", "other_idea"):
        assert weights_used(fit(f"second-{module}", module)) == {2}


def test_what_an_edit_removed_is_gone():
    write("idea.py", f"WEIGHT = 1\n{LOSS % 'WEIGHT'}")
    fit("first")
    write("idea.py", LOSS % "WEIGHT")
    with pytest.raises(NameError):
        fit("second")


def test_an_unedited_module_is_not_imported_again():
    write("idea.py", f"WEIGHT = 1\n{LOSS % 'WEIGHT'}")
    fit("first")
    function = sys.modules["idea"].loss
    fit("second")
    assert sys.modules["idea"].loss is function


def test_an_edit_during_a_run_does_not_reach_a_later_import():
    late = """has_waited = []
def weight():
    if not has_waited:
        return 1
    from shared.sizes import WEIGHT
    return WEIGHT
"""

    def edit(_):
        write("shared/sizes.py", "WEIGHT = 2")
        sys.modules["idea"].has_waited.append(True)

    write("idea.py", late + LOSS % "weight()")
    assert weights_used(fit("run", callback=edit)) == {1}
    assert "shared.sizes" in sys.modules


def test_a_helper_elsewhere_on_the_path_is_recorded(monkeypatch):
    Path("lib").mkdir()
    shutil.move("shared", "lib")
    monkeypatch.syspath_prepend("lib")
    write("idea.py", f"from shared.sizes import WEIGHT\n{LOSS % 'WEIGHT'}")
    assert recorded(fit("run"), "shared/sizes.py") == "WEIGHT = 1"


@pytest.mark.parametrize("fate", ["added", "removed", "moved"])
def test_a_file_that_comes_or_goes_is_an_edit(fate):
    optional = "try:\n    from shared.sizes import WEIGHT\nexcept ImportError:\n    WEIGHT = 0\n"
    write("idea.py", optional + LOSS % "WEIGHT")
    if fate == "added":
        Path("shared/sizes.py").unlink()
    fit("run")

    sys.modules.pop("shared.sizes", None)
    Path("shared/sizes.py").unlink(missing_ok=True)
    if fate != "removed":
        write("shared/sizes.py" if fate == "added" else "shared/sizes/__init__.py", "WEIGHT = 2")
    with pytest.raises(ValueError, match=r"shared/sizes\.py.* changed"):
        resume("run", {"iterations": 4})
    resume("run", {"iterations": 4}, accept_edits=True)
    assert read_metrics("run")[-1]["weight"] == (0 if fate == "removed" else 2)


def test_a_loaded_module_whose_file_is_gone_does_not_run_unrecorded():
    write("idea.py", LOSS % 1)
    importlib.import_module("idea")
    Path("idea.py").unlink()
    with pytest.raises(ValueError, match=r"idea\.py was imported, and is now gone"):
        fit("run")


@pytest.mark.parametrize(
    "importing",
    [
        "from shared import *\nWEIGHT = sizes.WEIGHT",
        "import shared\nWEIGHT = shared.load().WEIGHT",
        "try:\n    from ..sizes import WEIGHT\nexcept ImportError:\n    from shared.sizes import *",
    ],
)
def test_unusual_imports_are_followed(importing):
    by_name = "import importlib\ndef load(): return importlib.import_module('.sizes', __package__)"
    write("shared/__init__.py", by_name if "load" in importing else "__all__ = ['sizes']")
    write("idea.py", f"{importing}\n{LOSS % 'WEIGHT'}")
    assert "shared/sizes.py" in UserCode.read(["python:idea:loss"]).texts()


def test_a_helper_that_the_module_itself_puts_on_the_path_is_recorded():
    Path("lib").mkdir()
    shutil.move("shared", "lib")
    importing = "import sys; sys.path.insert(0, 'lib')\nfrom shared.sizes import WEIGHT"
    write("idea.py", f"{importing}\n{LOSS % 'WEIGHT'}")
    run = fit("run")
    assert recorded(run, "shared/sizes.py") == "WEIGHT = 1"
    assert resume(run, {"iterations": 4}).iterations == 4


def test_a_name_is_the_current_folders_module(tmp_path, monkeypatch):
    for weight in (1, 2, 1):
        write(tmp_path / str(weight) / "idea.py", LOSS % weight)
        monkeypatch.chdir(tmp_path / str(weight))
        assert weights_used(fit(None)) == {weight}


@pytest.mark.parametrize("mistake", ["def (", "1 / 0"])
def test_a_module_survives_a_mistake_that_is_then_mended(mistake):
    write("idea.py", LOSS % 1)
    users_module = importlib.import_module("idea")
    write("idea.py", mistake)
    for _ in range(2):
        with pytest.raises(ValueError, match=r"SyntaxError|ZeroDivisionError"):
            fit("run")
    write("idea.py", f"WEIGHT = 2\n{LOSS % 'WEIGHT'}")
    assert weights_used(fit("run")) == {2} == {users_module.WEIGHT}


@pytest.mark.parametrize(
    ("lines", "is_edit"),
    [
        ("K = %s", True),
        ("K = {}\nK['weight'] = %s", True),
        ("class K: pass\nK.weight = %s", True),
        ("K = []\nK.append(%s)", True),
        ("if %s > 1:\n    K = 1\nelse:\n    K = 2", True),
        ("for K in [%s]: pass", True),
        ("def set_up():\n    global K\n    K = %s", True),
        ("def K(): return FACTOR\nFACTOR = %s", True),
        ("K = 1\nsettings = {'iterations': %s}", False),
        ("from tools import K, step%s", False),
        ("import tools as K\nK.train(%s)", False),
        ("K = 1\nif __name__ == '__main__':\n    batch = %s\n    train(loss, batch)", False),
    ],
)
def test_what_counts_as_an_edit_to_a_main_script(lines, is_edit):
    before, after = (f"def loss(batch): return K, batch\n{lines % number}" for number in (1, 2))
    script = SourceFile(Path("main.py"), after, frozenset(), predates_process=True)
    code = UserCode(["python:__main__:loss"], {"__main__": script})
    assert code.is_same_code("__main__.py", before) != is_edit


def test_a_script_that_a_notebook_runs_again_is_read_again():
    for weight in (1, 2):  # As IPython's %run does it.
        call = f"settings = {SMALL | {'learner.loss': 'python:__main__:loss'}}\n"
        call += f"train(load_config('connect_four', settings), 'run-{weight}', quiet=True)"
        write("main.py", f"from fourfold.training import load_config, train\n{LOSS % weight}{call}")
        runpy.run_path("main.py", run_name="__main__")
        assert weights_used(f"run-{weight}") == {weight}
        assert recorded(f"run-{weight}", "__main__.py") == Path("main.py").read_text("utf-8")


def test_other_code_that_is_named_at_a_resume_is_no_edit():
    write("idea.py", LOSS % 1)
    write("other_idea.py", LOSS % 2)
    run = resume(fit("run"), {"iterations": 4, "learner.loss": "python:other_idea:loss"})
    assert weights_used(run) == {1, 2}


@pytest.mark.parametrize("body", ["import sys; sys.exit()", LOSS % "__import__('sys').exit()"])
def test_code_that_exits_is_an_error(body):
    write("idea.py", body)
    with pytest.raises(ValueError, match=r"SystemExit|idea\.py, line 4 called sys\.exit"):
        fit("run")


def test_a_games_factory_that_exits_is_an_error():
    write("idea.py", "import sys\ndef game(): sys.exit()")
    with pytest.raises(ValueError, match="cannot make python:idea:game: SystemExit"):
        load_config("python:idea:game")


SCRIPT = f"""from pathlib import Path
from shared.sizes import WEIGHT
from fourfold.agents import allow_code
from fourfold.training import load_config, resume, train

FACTOR = 1
{LOSS % "FACTOR * WEIGHT"}
def attempt(work, *arguments):
    try:
        work(*arguments, quiet=True)
        print("done")
    except ValueError as error:
        print(error)

allow_code("python:__main__:loss")
config = load_config("connect_four", {SMALL | {"learner.loss": "python:__main__:loss"}})
"""


def run_script(ending, script=SCRIPT):
    write("main.py", script + ending)
    done = run_python("-B", "main.py", cwd=Path.cwd())
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_a_main_script_and_its_helpers_are_recorded_as_they_run():
    edit = "Path('shared/sizes.py').write_text('WEIGHT = 2')\n"
    said = run_script(f"attempt(train, config, 'first')\n{edit}attempt(train, config, 'second')")
    assert said == ["done", "done"]
    assert (weights_used("second"), recorded("second", "shared/sizes.py")) == ({1}, "WEIGHT = 1")

    # The call has changed too, which is no edit.
    (said,) = run_script("attempt(resume, 'first')", SCRIPT.replace("FACTOR = 1", "FACTOR = 3"))
    assert said.startswith("__main__.py, shared/sizes.py changed")
    (said,) = run_script("attempt(resume, 'first')")
    assert said.startswith("shared/sizes.py changed")
    assert "accept_edits=True" in said

    (said,) = run_script(f"{edit}attempt(train, config, 'third')")
    assert "sizes.py changed after Python started" in said
