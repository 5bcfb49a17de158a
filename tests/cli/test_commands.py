"""The command line, as users type it."""

import json

import pytest
import torch

from fourfold.cli.main import run

from ..helpers import TINY_WORDS, run_python


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_help_loads_neither_torch_nor_numba():
    done = run_python("-X", "importtime", "-m", "fourfold.cli", "--help")
    assert done.returncode == 0
    assert "train" in done.stdout
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "numba"}


def test_train_then_eval_then_report(capsys):
    assert run(["train", "four_by_four:teams", *TINY_WORDS]) == 0
    output, progress = capsys.readouterr()
    assert "against minimax:1" in progress
    assert "network@2 at four_by_four:teams" in output
    assert "margin" in output

    folder = "runs/four_by_four_teams-1"
    arguments = ["--against", "random", "--against", "minimax:1", "--games", "5", "--json"]
    assert run(["eval", f"{folder}@4", *arguments]) == 0
    matches = json.loads(capsys.readouterr().out)["matches"]
    assert [(m["opponent"], m["games"], len(m["by_seat"])) for m in matches] == [
        ("random", 6, 4),
        ("minimax:1", 6, 4),
    ]
    assert {"distinct_games", "wins", "draws", "losses", "score", "interval"} < matches[0].keys()

    assert run(["eval", "random", "--against", folder, "--games", "2"]) == 0
    assert "random at four_by_four:teams" in capsys.readouterr().out
    assert run(["train", "--resume", folder, "iterations=5", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["iterations"] == 5
    assert run(["report", folder]) == 0
    assert capsys.readouterr().out.strip().endswith("report.html")


def test_a_users_agent_in_the_current_folder_may_print(tmp_path):
    (tmp_path / "mine.py").write_text(
        "class Chatty:\n"
        "    def __init__(self, game, seed): pass\n"
        "    def act(self, observation):\n"
        "        print('thinking')\n"
        "        return observation['action_mask'].argmax()\n"
    )
    words = [
        "eval",
        "python:mine:Chatty",
        "--against",
        "random",
        "--game",
        "connect_four",
        "--json",
    ]
    done = run_python("-P", "-m", "fourfold.cli", *words, "--games", "2", cwd=tmp_path)
    assert json.loads(done.stdout)["matches"][0]["games"] == 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("trian", "No such command"),
        ("train", "name a game"),
        ("train minutes=1", "name a game"),
        ("train conect_four", "did you mean 'connect_four'"),
        ("train connect_four minuts=1", "did you mean 'minutes'"),
        ("train connect_four minutes=-1", "minutes cannot be -1"),
        ("train connect_four evaluation.opponent=minmax:2", "did you mean 'minimax"),
        ("train connect_four device=cuda", "device 'cuda' is not available"),
        ("train connect_four --out /dev/null/run", "Not a directory"),
        ("train --resume nowhere", "not a run folder"),
        ("train --resume here --out there", "leave out --out"),
        ("report nowhere", "not a run folder"),
        ("eval random", "--against"),
        ("eval random --against random", "name the game"),
        ("eval random --against random --against nobody --game connect_four", "unknown agent"),
        ("eval random --against random --game connect_four --games many", "--games"),
        ("eval random --against random --game connect_four --games 0", "games must be"),
        ("eval random --against random --game connect_four --gmes 2", "--gmes"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2_before_any_work(
    line, cause, capsys, tmp_path, monkeypatch
):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert run(line.split()) == 2
    output, errors = capsys.readouterr()
    assert (output, len(errors.splitlines())) == ("", 1)
    assert cause in errors
    assert not list(tmp_path.iterdir())
