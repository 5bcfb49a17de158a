"""An experiment goes on from what it stored, whatever a later release changes."""

import json
import re
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

from fourfold.agents import make_agent, make_network, pretrained, save_model
from fourfold.agents.networks.model_file import Model
from fourfold.agents.registry import digest_of
from fourfold.training import config_files, load_config, read_metrics, resume, run_experiment
from fourfold.training.config_files import changed_settings
from fourfold.training.experiments import runner
from fourfold.training.experiments.plan import read_plan
from fourfold.training.experiments.results import ExperimentResult
from fourfold.training.runs.folder import RunFolder

from ...helpers import FIXTURES

TEXT = """game = "connect_four"
algorithm = "ppo"
iterations = 3
seeds = 1
network = { kind = "mlp", width = 8, blocks = 1 }
selfplay.games = 8
evaluation.games = 0
comparison = { baselines = ["random"], games = 10, scorecard = false }

[variants.first]
ppo.clip = 0.1
"""


def train_in_this_process(threads, *_):
    """An experiment's own processes would take most of these tests' time."""
    return {folder: "" for folder in threads if resume(folder, quiet=True)}


@pytest.fixture(autouse=True)
def _runs_in_this_process(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(runner, "train_all", train_in_this_process)
    yield
    sys.modules.pop("idea", None)


def run(text):
    Path("idea.toml").write_text(text)
    return run_experiment("idea.toml", "out", quiet=True)


def config_of(variant, seed=0):
    return load_config(Path("out", variant, f"seed-{seed}", "config.toml"))


def recorded_digests(folder):
    return {model.digest for model in RunFolder(folder).inputs.latest_record().models.values()}


def change_the_default_rate(monkeypatch):
    shipped = config_files.shipped_files()
    shipped["connect_four_ppo"] = shipped["connect_four_ppo"].replace("0.002", "0.009")
    unchanged = config_files.shipped_files
    monkeypatch.setattr(
        config_files, "shipped_files", lambda *folder: unchanged(*folder) if folder else shipped
    )
    assert load_config("connect_four_ppo", {"threads": 1}).learner.learning_rate == 0.009


def ship_another_pretrained(monkeypatch):
    """An older network stands in for the next."""
    monkeypatch.setattr(pretrained, "RELEASES", (*pretrained.RELEASES, "pretrained:1"))


def test_a_changed_default_reaches_no_seed_no_extension_and_no_added_variant(monkeypatch):
    run(TEXT)
    change_the_default_rate(monkeypatch)
    larger = TEXT.replace("seeds = 1", "seeds = 2").replace("iterations = 3", "iterations = 4")
    result = run(f"{larger}[variants.second]\nppo = {{ clip = 0.3, epochs = 2 }}")
    assert not result.failures
    assert changed_settings(config_of("first"), config_of("first", 1)) == {"seed": (0, 1)}
    assert changed_settings(config_of("first"), config_of("second")).keys() == {
        "ppo.clip",
        "ppo.epochs",
    }
    assert (config_of("second").learner.learning_rate, config_of("first").iterations) == (0.002, 4)


def test_a_variant_whose_defaults_are_unknown_is_refused_with_a_way_on(monkeypatch):
    added = "[variants.second]\nppo.epochs = 2\n"  # No run shows the default of ppo.clip.
    run(TEXT)
    Path("idea.toml").write_text(TEXT + added)
    assert read_plan("idea.toml", out=Path("out")).variants[1].config.ppo.clip == 0.2

    change_the_default_rate(monkeypatch)
    with pytest.raises(ValueError, match=r"defaults of Fourfold \d+\.\d+") as refusal:
        run(TEXT + added)
    (advised_line,) = re.findall(r'config = ".*"', str(refusal.value))
    run(TEXT + added + advised_line)
    assert changed_settings(config_of("first"), config_of("second")) == {"ppo.epochs": (1, 2)}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ppo.clip = 0.1", "ppo.clip = 0.3", "with ppo.clip = 0.1, not 0.3"),
        ("ppo.clip = 0.1", "", "with ppo.clip = 0.1: restore"),
        ("ppo.clip = 0.1", "ppo = { clip = 0.1, epochs = 2 }", "with ppo.epochs = 1, not 2"),
        ("ppo.clip = 0.1", 'ppo.clip = 0.1\nconfig = "connect_four_mlp"', "without config"),
        ("iterations = 3", "iterations = 2", "has done 3: give at least that"),
        ("iterations = 3", "", "with iterations = 3: restore"),
        ("iterations = 3", "minutes = 9", "a budget in iterations"),
    ],
)
def test_a_file_that_contradicts_its_runs_is_refused(old, new, message):
    first = run(TEXT)
    with pytest.raises(ValueError, match=message):
        run(TEXT.replace(old, new))
    assert run(TEXT) == first


@pytest.mark.parametrize(
    ("budget", "corrected"),
    [
        ("iterations = 3", "iterations = 3"),
        ("iterations = 3", "iterations = 5"),
        ("minutes = 0.001",) * 2,
    ],
)
def test_a_mistyped_extension_can_be_corrected(budget, corrected, monkeypatch):
    def stop_at_once(*_):
        raise KeyboardInterrupt

    first = run(TEXT.replace("iterations = 3", budget))
    with monkeypatch.context() as patch:
        patch.setattr(runner, "train_all", stop_at_once)
        with pytest.raises(KeyboardInterrupt):
            run(TEXT.replace("iterations = 3", f"{budget.split()[0]} = 300_000"))
    assert ExperimentResult.read(Path("out")) == first

    result = run(TEXT.replace("iterations = 3", corrected))
    if corrected == budget:
        assert result == first
    else:
        assert (len(read_metrics("out")), result.extended) == (
            5,
            {"first/seed-0": ["3 iterations"]},
        )


def test_a_default_may_be_spelt_out_and_taken_out_again():
    first = run(TEXT)
    assert run(f"{TEXT}ppo.epochs = 1") == run(TEXT) == first


def test_more_seeds_meet_the_members_that_a_folder_had():
    def save(name, seed):
        save_model(make_network("connect_four", kind="mlp", width=8, seed=seed), name)

    text = f'{TEXT}opponents = {{ fixed = 1, agents = ["rivals"] }}'
    save("rivals/model.safetensors", seed=1)
    run(text)
    save("rivals/later.safetensors", seed=2)
    assert not run(text.replace("seeds = 1", "seeds = 2")).failures
    assert recorded_digests("out/first/seed-1") == recorded_digests("out/first/seed-0")


def test_a_model_that_variants_share_is_read_from_only_one_of_their_copies(monkeypatch):
    save_model(make_network("connect_four", kind="mlp", seed=0), "rival.safetensors")
    run(f'evaluation.opponent = "rival.safetensors"\n{TEXT}\n[variants.other]\nppo.clip = 0.1')
    assert len([*Path("out").glob("*/seed-0/inputs/*.safetensors")]) > 1

    read = Model.read
    paths = []
    monkeypatch.setattr(Model, "read", lambda path: paths.append(Path(path)) or read(path))
    read_plan("idea.toml", out=Path("out"))
    assert [path.parent.name for path in paths].count("inputs") == 1


def test_an_edited_baseline_plays_as_edited():
    text = TEXT.replace('["random"]', '["python:idea:make", "random", "minimax:2"]')
    for position, name in ((1, "random"), (2, "minimax:2")):
        maker = f"def make(game, seed): return make_agent({name!r}, game, seed)"
        Path("idea.py").write_text(f"from fourfold.agents import make_agent\n{maker}")
        scores = [
            score.score for score in run(text.replace("games = 10", "games = 40")).against_baselines
        ]
        assert scores[0] == scores[position]
    assert scores[1] != scores[2]


def test_an_older_experiment_says_which_stored_values_it_keeps(caplog):
    shutil.copytree(FIXTURES / "experiment_v1_pretrained", ".", dirs_exist_ok=True)
    run(Path("idea.toml").read_text("utf-8").replace("moves = 40, ", ""))
    assert re.search(
        r"'search' goes on with selfplay\.moves=40, selfplay\.wandering=0\.25", caplog.text
    )


def test_an_experiments_minutes_are_cpu_time_unless_its_file_says_otherwise():
    text = TEXT.replace("iterations = 3", "minutes = 0.001")
    run(text)
    assert config_of("first").counts_cpu_time
    run(text.replace("minutes = 0.001", 'minutes = 0.01\nclock = "wall"'))
    assert not config_of("first").counts_cpu_time


def test_a_failed_extension_leaves_the_earlier_scores(monkeypatch):
    first = run(TEXT)
    table = Path("out/results.csv").read_bytes()
    monkeypatch.setattr(runner, "train_all", lambda runs, *_: dict.fromkeys(runs, "it broke"))
    for _ in range(2):
        result = run(TEXT.replace("iterations = 3", "iterations = 5"))
        assert result.failures == {"first/seed-0": "it broke"}
        assert result.against_baselines == first.against_baselines
        assert ExperimentResult.read(Path("out")) == first
        assert Path("out/results.csv").read_bytes() == table


@pytest.mark.parametrize("has_newer_pretrained", [False, True])
def test_an_experiment_of_0_2_takes_more_seeds_and_extends(has_newer_pretrained, monkeypatch):
    shutil.copytree(FIXTURES / "experiment_v1_pretrained", ".", dirs_exist_ok=True)
    text = Path("idea.toml").read_text("utf-8")
    stored = json.loads(Path("out/experiment.json").read_text("utf-8"))["against_baselines"]
    if has_newer_pretrained:
        ship_another_pretrained(monkeypatch)

    scores = run(text.replace("seeds = 1", "seeds = 2")).against_baselines
    assert [score.by_seed[0] for score in scores] == [score["score"] for score in stored]
    assert scores[1].opponent == ("pretrained:3" if has_newer_pretrained else "pretrained")

    run(text.replace("seeds = 1", "seeds = 2").replace("iterations = 2", "iterations = 3"))
    third = digest_of(make_agent("pretrained:3", "four_by_four:free_for_all_3"))
    for seed in (0, 1):
        against = config_of("against", seed)
        assert (against.ppo.sampled, against.learner.muon_weights) == (0.5, "matrices")
        assert config_of("search", seed).selfplay.wandering == 0.25
        assert recorded_digests(f"out/against/seed-{seed}") == {third}
        assert len(read_metrics(f"out/against/seed-{seed}")) == 3


def test_an_experiment_of_0_2_gets_ratings_among_three_sides_and_no_costs():
    shutil.copytree(FIXTURES / "experiment_v1_pretrained", ".", dirs_exist_ok=True)
    text = Path("idea.toml").read_text("utf-8")
    result = run(text.replace("[comparison]", "[comparison]\nratings = true\nrating_games = 30"))
    weak, strong = result.baseline_ratings
    assert weak.elo == 0 < strong.interval[0]
    assert [rating.elo < strong.elo for rating in result.ratings] == [True, True]
    assert pd.read_csv("out/results.csv").cpu_seconds.isna().all()
    assert [path.stem for path in Path("out/figures").glob("elo_*")] == ["elo_by_positions"]


def test_an_experiment_keeps_the_pretrained_network_that_it_began_with(monkeypatch):
    text = """game = "four_by_four:duel"\nstart_from = "Pretrained"\niterations = 1\nseeds = 1
selfplay.games = 2\nevaluation.games = 0\n[variants.first]
[comparison]\nbaselines = []\nscorecard = false\ngames = 2\n"""
    expected = {digest_of(make_agent("pretrained", "four_by_four:duel"))}
    run(text)
    ship_another_pretrained(monkeypatch)
    for seeds in (2, 3):  # The second time, the stored configs are the later release's.
        added = '[variants.second]\nopponents = { fixed = 1, agents = ["pretrained@2"] }'
        assert not run(text.replace("seeds = 1", f"seeds = {seeds}") + added).failures
    for folder in Path("out").glob("*/seed-*"):
        assert recorded_digests(folder) == expected


def test_an_experiment_of_0_3_goes_on_and_knows_its_file_and_its_code():
    shutil.copytree(FIXTURES / "experiment_origin_v1", ".", dirs_exist_ok=True)
    text = Path("idea.toml").read_text("utf-8")
    with pytest.raises(ValueError, match=r"with selfplay\.games = 4: restore"):
        run(text.replace("selfplay.games = 4", ""))

    assert not run(text.replace("iterations = 2", "iterations = 3")).failures
    assert [metrics["size"] > 0 for metrics in read_metrics("out")] == [True] * 3
    Path("idea.py").write_text(Path("idea.py").read_text("utf-8").replace("square", "abs"))
    with pytest.raises(ValueError, match=r"idea\.py changed"):
        run(text.replace("iterations = 2", "iterations = 3"))


def test_an_experiment_of_0_1_extends_and_takes_a_larger_grid():
    shutil.copytree(FIXTURES / "experiment_v1_whole", ".", dirs_exist_ok=True)
    text = Path("idea.toml").read_text("utf-8") + "scorecard = false"
    result = run(text.replace("[0.1]", "[0.1, 0.3]").replace("iterations = 2", "iterations = 3"))
    old, added = (load_config(Path("out", runs[0], "config.toml")) for runs in result.runs.values())
    assert changed_settings(old, added) == {"ppo.clip": (0.1, 0.3)}
    assert (added.network.kind, added.learner.optimiser) == ("move_kinds", "adamw")
    assert len(read_metrics("out")) == 6


def test_a_variant_goes_on_although_the_shipped_config_that_it_names_has_changed():
    text = 'config = "four_by_four_free_for_all_3_pretrained"\n[variants.old]\nnetwork.width = 8'
    Path("idea.toml").write_text(text)
    with pytest.raises(ValueError, match="free_for_all_3_population"):
        read_plan("idea.toml")
    shutil.copytree(FIXTURES / "variant_v2", "runs/idea/old/seed-0")
    Path("idea.toml").write_text(f"{text}\n[variants.added]\nnetwork.width = 12")
    for variant in read_plan("idea.toml").variants:
        config = variant.config
        assert (config.network.kind, config.minutes) == ("board_kinds", 5)
        assert (config.opponents.agents, config.learner.optimiser) == ([], "adamw")


@pytest.mark.parametrize(
    ("fixture", "meant"), [("ppo_run_v1", "pretrained:1"), ("ppo_run_v2", "pretrained:2")]
)
def test_a_stored_run_goes_on_against_the_pretrained_network_of_its_day(fixture, meant):
    folder = RunFolder(shutil.copytree(FIXTURES / fixture, "run"))
    text = folder.config.read_text("utf-8")
    folder.config.write_text(re.sub(r'\nopponent = ".*"', '\nopponent = "pretrained@2"', text))
    for iterations in (4, 5):
        done = resume("run", {"iterations": iterations, "evaluation.final_games": 0})
        recorded = folder.inputs.latest_record().models[done.config.evaluation.opponent]
        assert recorded.digest == digest_of(make_agent(meant, done.config.game))
