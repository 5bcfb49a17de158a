"""Which networks a folder stands for."""

import shutil
from pathlib import Path

import pytest

from fourfold.agents import GymVectorEnv, make_agent
from fourfold.agents.populations import members_of
from fourfold.agents.registry import as_name
from fourfold.training import load_config

from ..helpers import FIXTURES, needs_unix

MODEL = FIXTURES / "models_v1" / "mlp.safetensors"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put_models(*paths):
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(MODEL, path)


def put_run(folder):
    shutil.copytree(FIXTURES / "muon_run_v3" / "run", folder)
    put_models(f"{folder}/model-kept-1.safetensors")


def members(name):
    return [Path(member).as_posix() for member in members_of(name)]


def test_files_runs_and_experiments_all_play_however_they_are_nested():
    put_models("all/best.safetensors", "all/deep/er/and/deeper.safetensors")
    put_run("all/first")
    put_run("all/first/response")
    shutil.copytree(FIXTURES / "experiment_v1_pretrained" / "out", "all/ideas")
    assert members("all") == [
        "all/best.safetensors",
        "all/deep/er/and/deeper.safetensors",
        "all/first",
        "all/first/response",
        "all/ideas/against/seed-0",
        "all/ideas/search/seed-0",
    ]
    for member in members_of("all"):
        assert members_of(member) == [member]


def test_a_file_called_model_does_not_hide_its_neighbours():
    files = ["downloads/model (1).safetensors", "downloads/model.safetensors"]
    put_models(*files, "downloads/._model.safetensors")
    Path("downloads/config.toml").touch()
    assert members("downloads@8") == [f"{file}@8" for file in files]


def test_a_run_is_one_agent_and_its_checkpoints_are_its_networks():
    put_run("run")
    assert members("run") == ["run"]
    assert members("run/checkpoints") == ["run/checkpoints/iteration-0000003.safetensors"]


def test_a_run_that_has_saved_nothing_yet_does_not_offer_its_opponents():
    put_run("all/done")
    shutil.copytree("all/done", "all/new", ignore=shutil.ignore_patterns("model*", "iteration*"))
    assert members("all") == ["all/done"]


@needs_unix
def test_a_folder_that_links_lead_to_counts_once():
    put_run("all/first")
    Path("all/latest").symlink_to("first")
    Path("all/loop").symlink_to(".")
    assert members("all") == ["all/first"]


def test_a_tilde_is_the_home_folder_wherever_an_agent_is_named(tmp_path, monkeypatch):
    home = tmp_path / "home"
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    files = [home / "nets" / "a.safetensors", home / "nets" / "b.safetensors"]
    put_models(*files)

    assert Path(make_agent(Path("~/nets/a.safetensors")).name) == files[0]
    agent = make_agent("~/nets/a.safetensors@8")
    assert agent.simulations == 8
    assert members("~/nets@8") == [f"{file.as_posix()}@8" for file in files]
    assert members(Path("~/nets")) == [file.as_posix() for file in files]
    assert as_name("~@8") == f"{home}@8"

    settings = {"opponents.fixed": 1, "opponents.agents": ["~/nets@8", Path("~/nets")]}
    agents = load_config("connect_four", settings).opponents.agents
    assert [Path(name) for name in agents] == [home / "nets@8", home / "nets"]


def test_a_folder_of_networks_is_never_taken_for_one_of_them():
    put_models("downloads/model.safetensors", "downloads/model (1).safetensors")
    with pytest.raises(ValueError, match="downloads is a folder of networks"):
        make_agent("downloads")
    envs = GymVectorEnv("connect_four", 64, opponent="downloads")
    assert set(envs.reset(seed=0)[1]["opponents"][:, 1]) == {0, 1}
