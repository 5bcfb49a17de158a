"""A run is what it started with, and no stored file makes Fourfold import code."""

import csv
import importlib
import json
import shutil
import sys
from pathlib import Path

import pytest

from fourfold.agents import load_model, make_agent, make_network, save_model
from fourfold.agents.registry import digest_of
from fourfold.cli.main import run
from fourfold.core.user_code import UserCode
from fourfold.training import exploit, load_config, read_metrics, resume, run_experiment, train
from fourfold.training.experiments import runner
from fourfold.training.runs.folder import RunFolder

from ...helpers import FIXTURES, TINY, advised_words, as_in_a_new_process
from .test_runs import contents, interrupt_at, same_weights

GAME = "connect_four"
SMALL = {"network.kind": "mlp", "network.width": 8, "network.blocks": 1, "algorithm": "ppo"}
SMALL |= {"iterations": 3, "threads": 1, "selfplay.games": 8, "evaluation.games": 0}
SMALL |= {"evaluation.final_games": 0, "evaluation.scorecard": False}
LOSS = {"learner.loss": "python:idea:loss"}
IDEA = """from fourfold.training import ppo

def loss(logits, values, batch):
    from helpers_of_idea.sizes import WEIGHT
    return ppo.loss(logits, values, batch) | {"weight": WEIGHT}
"""


@pytest.fixture(autouse=True)
def _a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("helpers_of_idea").mkdir()
    Path("helpers_of_idea/sizes.py").write_text("WEIGHT = 1")
    Path("idea.py").write_text(IDEA)
    yield
    for name in ("idea", "helpers_of_idea", "helpers_of_idea.sizes"):
        sys.modules.pop(name, None)


@pytest.fixture
def _runs_in_this_process(monkeypatch):
    """An experiment's own processes would take most of these tests' time."""

    def train_all(threads, *_):
        return {folder: "" for folder in threads if resume(folder, quiet=True)}

    monkeypatch.setattr(runner, "train_all", train_all)


def fit(out, **settings):
    return train(load_config(GAME, SMALL | settings), out, quiet=True)


def save(path, seed):
    save_model(make_network(GAME, kind="mlp", width=8, blocks=1, seed=seed), path)


def write_experiment(file, variants="[variants.mine]", seeds=1, baselines=("random",), **settings):
    lines = [f"{key} = {json.dumps(value)}" for key, value in (SMALL | settings).items()]
    comparison = f"[comparison]\ngames = 20\nscorecard = false\nbaselines = {json.dumps(baselines)}"
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(
        "\n".join([f'game = "{GAME}"', f"seeds = {seeds}", *lines, variants, comparison])
    )


def test_a_run_keeps_its_opponents_wherever_it_is_resumed(tmp_path, monkeypatch):
    name = "runs/teacher/model.safetensors"
    settings = {
        "opponents.current": 0,
        "opponents.fixed": 1,
        "opponents.agents": ["runs/teacher@2"],
    }
    settings |= {"evaluation.final_opponents": ["runs/teacher"], "evaluation.final_games": 40}
    save(name, seed=1)
    config = load_config(GAME, SMALL | settings | {"evaluation.final_simulations": 0})
    straight = train(config, tmp_path / "straight")
    with pytest.raises(KeyboardInterrupt):
        train(config, "stopped", callback=interrupt_at(1))

    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    save(name, seed=2)
    resumed = resume(shutil.move(tmp_path / "stopped", "moved"))
    assert same_weights(straight, resumed)
    assert resumed.results == straight.results
    assert digest_of(make_agent(tmp_path / name)) in Path("moved/report.html").read_text("utf-8")

    next(Path("moved/inputs").glob("*.safetensors")).unlink()
    with pytest.raises(ValueError, match=r"delete moved[/\\]inputs"):
        resume("moved", {"iterations": 4})
    shutil.rmtree("moved/inputs")
    assert resume("moved", {"iterations": 4}).iterations == 4


def test_exploit_plays_the_agent_as_it_was_at_the_start():
    settings = SMALL | {"evaluation.final_games": 60, "evaluation.final_simulations": 2}
    save("victim/model.safetensors", seed=1)
    expected = exploit("victim", None, settings, quiet=True).results

    def swap(_):
        save_model(load_model("pretrained", GAME), "victim")

    assert exploit("victim", None, settings, callback=swap, quiet=True).results == expected


@pytest.mark.parametrize("hidden_in", ["config.toml", "the checkpoint"])
def test_resuming_imports_only_code_that_the_user_names(hidden_in, monkeypatch, capsys):
    config = fit("a run", **LOSS).folder / "config.toml"
    if hidden_in == "the checkpoint":
        config.write_text(config.read_text("utf-8").replace('loss = "python:idea:loss"', ""))
    as_in_a_new_process(monkeypatch)
    del sys.modules["idea"]
    assert run(["train", "--resume", "a run", "iterations=4"]) == 2
    assert "idea" not in sys.modules
    assert run(advised_words(capsys.readouterr().err)) == 0
    assert [line["weight"] for line in read_metrics("a run")] == [1] * 4


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (f'game = "{GAME}"', 'game = "python:idea:loss"'),
        ('algorithm = "ppo"', 'algorithm = " PYTHON:idea:loss"'),
        ('kind = "mlp"', 'kind = "python:idea:loss"'),
        ('"random"', '"python:idea:loss"'),
    ],
)
@pytest.mark.usefixtures("_runs_in_this_process")
def test_no_setting_of_a_stored_run_imports_code(old, new, monkeypatch):
    write_experiment("e.toml")
    run_experiment("e.toml")
    config = Path("runs/e/mine/seed-0/config.toml")
    config.write_text(config.read_text("utf-8").replace(old, new))
    as_in_a_new_process(monkeypatch)
    for words in (["iterations=9"], [f"game={GAME}"]):
        assert run(["train", "--resume", str(config.parent), *words]) == 2
    assert (run(["experiment", "e.toml"]), run(["report", "runs/e"])) == (2, 0)
    assert "idea" not in sys.modules


def test_ctrl_c_gives_the_whole_command(monkeypatch, capsys):
    with pytest.raises(KeyboardInterrupt):
        train(load_config(GAME, SMALL | LOSS), "it's", callback=interrupt_at(1))
    as_in_a_new_process(monkeypatch)
    assert run(advised_words(capsys.readouterr().err)) == 0


def test_a_run_goes_on_with_edited_code_only_when_told_to_and_records_it(capsys):
    fit("run", **LOSS)
    Path("idea.py").write_bytes(f"\ufeff# A note.\n{IDEA}".replace("\n", "\r\n").encode())
    resume("run", {"iterations": 4})
    Path("helpers_of_idea/sizes.py").write_text("WEIGHT = 2")
    before = contents(Path("run"))
    assert run(["train", "--resume", "run", "iterations=5"]) == 2
    assert "helpers_of_idea/sizes.py changed" in (message := capsys.readouterr().err)
    assert contents(Path("run")) == before
    assert run(advised_words(message)) == 0
    assert [line["weight"] for line in read_metrics("run")] == [1, 1, 1, 1, 2]
    inputs = RunFolder("run").inputs
    assert [
        (each.iteration, (inputs.code_folder(each) / "helpers_of_idea/sizes.py").read_text("utf-8"))
        for each in inputs.records()
    ] == [(0, "WEIGHT = 1"), (3, "WEIGHT = 1"), (4, "WEIGHT = 2")]


def test_the_source_of_a_name_is_what_it_imports_and_nothing_else():
    files = {
        "helpers_of_idea/__init__.py": "from . import relative",
        "helpers_of_idea/relative.py": "import importlib, json\nimportlib.import_module('by_name')",
        "by_name.py": "",
    }
    for name, text in (files | {"unrelated.py": ""}).items():
        Path(name).write_text(text)
    sys.path.append(str(Path.cwd()))
    importlib.import_module("unrelated")
    assert UserCode.read(["python:idea:loss"]).texts().keys() == {
        "idea.py",
        "helpers_of_idea/sizes.py",
        *files,
    }


@pytest.mark.usefixtures("_runs_in_this_process")
def test_an_experiment_never_pools_seeds_of_other_code():
    write_experiment("e.toml", **LOSS)
    run_experiment("e.toml")
    before = contents(Path("runs/e"))
    Path("helpers_of_idea/sizes.py").write_text("WEIGHT = 2")
    for seeds in (2, [1]):
        write_experiment("e.toml", seeds=seeds, **LOSS)
        with pytest.raises(ValueError, match=r"sizes\.py changed.* --out.* --accept-edits"):
            run_experiment("e.toml")
    assert contents(Path("runs/e")) == before

    assert run(["experiment", "e.toml", "--out", "anew"]) == 0
    assert {line["weight"] for line in read_metrics("anew")} == {2}
    write_experiment("e.toml", seeds=2, **LOSS)
    assert run(["experiment", "e.toml", "--accept-edits"]) == run(["experiment", "e.toml"]) == 0
    assert len(run_experiment("e.toml").against_baselines[0].by_seed) == 2


def test_an_edit_during_an_experiment_stops_the_runs_that_would_use_it(monkeypatch):
    def edit_first(*arguments, train_all=runner.train_all):
        Path("idea.py").write_text(IDEA.replace(": WEIGHT", ": -WEIGHT"))
        return train_all(*arguments)

    monkeypatch.setattr(runner, "train_all", edit_first)
    write_experiment("e.toml", **LOSS)
    assert "idea.py changed" in run_experiment("e.toml").failures["mine/seed-0"]


@pytest.mark.parametrize(
    "settings", [{"start_from": "teacher"}, {"opponents.fixed": 1, "opponents.agents": ["teacher"]}]
)
@pytest.mark.usefixtures("_runs_in_this_process")
def test_an_experiment_never_pools_seeds_of_other_models(settings):
    for seeds, weights in ((1, 1), (2, 1), (3, 2)):
        save("teacher/model.safetensors", seed=weights)
        write_experiment("e.toml", seeds=seeds, **settings)
        if weights == 1:
            run_experiment("e.toml")
    with pytest.raises(ValueError, match="teacher is no longer the model"):
        run_experiment("e.toml", accept_edits=True)
    write_experiment("e.toml", "[variants.renamed]", **settings)
    assert not run_experiment("e.toml").failures


@pytest.mark.usefixtures("_runs_in_this_process")
def test_an_experiment_of_the_last_release_goes_on():
    shutil.copytree(FIXTURES / "experiment_v1_whole", ".", dirs_exist_ok=True)
    (stored,) = json.loads(Path("out/experiment.json").read_text("utf-8"))["against_baselines"]
    text = Path("idea.toml").read_text("utf-8").replace("seeds = 1", "seeds = 2")
    Path("idea.toml").write_text(f"{text}scorecard = false")
    (found,) = run_experiment("idea.toml", "out").against_baselines
    assert (found.by_seed[0], len(found.by_seed)) == (stored["score"], 2)
    Path("idea.py").write_text(IDEA)
    with pytest.raises(ValueError, match=r"idea\.py changed since .*seed-0"):
        run_experiment("idea.toml", "out")


@pytest.mark.usefixtures("_runs_in_this_process")
def test_one_experiment_never_replaces_anothers_results():
    write_experiment("a/idea.toml")
    run_experiment("a/idea.toml")
    before = contents(Path("runs"))
    for changes in ({"variants": "[variants.other]"}, {"baselines": ["heuristic"]}):
        write_experiment("b/idea.toml", **changes)
        with pytest.raises(ValueError, match="another experiment"):
            run_experiment("b/idea.toml")
    assert contents(Path("runs")) == before
    write_experiment("b/idea.toml", seeds=2)  # This loses nothing.
    assert len(run_experiment("b/idea.toml").runs["mine"]) == 2


@pytest.mark.usefixtures("_runs_in_this_process")
def test_with_no_baselines_the_table_has_the_variants_matches():
    write_experiment("e.toml", "[variants.a]\n[variants.b]\nppo.clip = 0.1", baselines=[])
    result = run_experiment("e.toml", "mcts:sweep")  # That is no agent's name.
    rows = csv.DictReader(Path("mcts:sweep/results.csv").read_text("utf-8").splitlines())
    assert [(row["variant"], row["opponent"], float(row["score"])) for row in rows] == [
        (each.variant, each.opponent, each.score) for each in result.against_each_other
    ]
    assert len(result.against_each_other) == 2


@pytest.mark.parametrize("key", ["start_from", "evaluation.opponent"])
def test_a_folder_of_several_networks_is_not_taken_for_one_of_them(key):
    save("downloads/model.safetensors", seed=1)
    save("downloads/model (1).safetensors", seed=2)
    with pytest.raises(ValueError, match="is a folder of networks"):
        fit("run", **{key: "downloads"})


def test_a_users_algorithm_can_make_the_runs_own_copy_of_an_agent():
    def replace_and_make(_, live):
        save("teacher.safetensors", seed=2)
        made.append(live.config.resolved.make_agent("teacher.safetensors@2", live.network.game))

    made = []
    save("teacher.safetensors", seed=1)
    expected = digest_of(make_agent("teacher.safetensors"))
    config = load_config(GAME, SMALL | {"evaluation.opponent": "teacher.safetensors@2"})
    train(config, "run", callback=replace_and_make)
    assert {(digest_of(agent), agent.simulations) for agent in made} == {(expected, 2)}


def test_a_folder_with_an_at_in_its_name():
    save("run@2/model.safetensors", seed=1)
    assert make_agent("run@2").simulations == 0
    save("run/model.safetensors", seed=2)
    with pytest.raises(ValueError, match="write run@2/ for the first, or run/@2 for the second"):
        make_agent("run@2")
    for name, folder, simulations in (("run@2/", "run@2", 0), ("run/@2", "run", 2)):
        assert digest_of(agent := make_agent(name)) == digest_of(make_agent(Path(folder)))
        assert agent.simulations == simulations


@pytest.mark.parametrize("folder", ["random", "pretrained", "mcts:run", "python:a:b", "run@2"])
def test_a_path_in_settings_is_never_read_as_another_agents_name(folder):
    save("run/model.safetensors", seed=2)
    save(f"{folder}/model.safetensors", seed=1)
    config = load_config(GAME, TINY | {"opponents.fixed": 1, "opponents.agents": [Path(folder)]})
    assert digest_of(make_agent(config.opponents.agents[0])) == digest_of(make_agent(Path(folder)))
