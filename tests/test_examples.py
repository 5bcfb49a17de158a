"""The library's examples, at a tiny size."""

import ast
import importlib
import re
import sys

import nbclient
import nbformat
import numpy as np
import pytest
import torch

from fourfold.agents.networks.devices import one_torch_thread
from fourfold.cli.main import run
from fourfold.envs import registry
from fourfold.training import lineup, load_config, read_metrics, resume, run_experiment, train
from fourfold.training.experiments.plan import read_plan

from .helpers import ROOT, TINY, TINY_WORDS, run_python, with_short_scorecards
from .test_public_surface import PUBLIC_MODULES
from .training.runs.test_runs import interrupt_at, same_weights

EXAMPLES = ROOT / "examples"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # Torch's threads crawl beside other tests.


def test_they_import_only_public_names():
    for path in EXAMPLES.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("fourfold"):
                assert node.module.removeprefix("fourfold.") in PUBLIC_MODULES, path
                exported = getattr(importlib.import_module(node.module), "__all__", None)
                assert not exported or {each.name for each in node.names} <= set(exported), path


@pytest.mark.parametrize("game", ["connect_four", "four_by_four:good_neighbour"])
def test_alphazero(game, monkeypatch, capsys):
    code = (EXAMPLES / "alphazero.py").read_text("utf-8")
    code = code.replace("GAMES = 512", "GAMES = 16").replace("BATCH_SIZE = 256", "BATCH_SIZE = 64")
    monkeypatch.setattr("sys.argv", ["", game, "0.001"])
    with one_torch_thread():
        exec(code, {})
    assert "against minimax:1" in capsys.readouterr().out
    assert run(["eval", "runs/alphazero.safetensors", "--against", "random", "--games", "2"]) == 0


def test_dqn_ends_with_its_score_against_minimax(capsys):
    with one_torch_thread():
        importlib.import_module("examples.dqn").main(steps=5, games=4)
    assert capsys.readouterr().out.endswith("against minimax:2.\n")


@pytest.mark.parametrize("terminated", [False, True])
def test_dqns_target_is_the_reward_or_minus_the_opponents_best_legal_value(terminated):
    dqn = importlib.import_module("examples.dqn")
    boards = np.zeros((1, 6, 7, 2), np.int8)
    transition = dqn.Transitions(
        observations=boards,
        actions=np.array([2]),
        rewards=np.array([terminated], np.float32),
        terminated=np.array([terminated]),
        next_observations=boards,
        next_masks=np.array([[1, 1, 1, 1, 1, 0, 0]], np.int8),
    )

    def column_numbers(observations):
        return torch.arange(7.0)[None]

    target = 1 if terminated else -dqn.GAMMA * 4
    loss = dqn.td_loss(column_numbers, column_numbers, transition)
    assert loss.item() == pytest.approx((2 - target) ** 2)


def test_the_ownership_trial(tmp_path):
    tiny = "".join(f"{word}\n" for word in TINY_WORDS if not word.startswith("threads"))
    text = re.sub(
        r"minutes = .*\nseeds = 3",
        f"{tiny}seeds = 1",
        (EXAMPLES / "ownership.toml").read_text("utf-8"),
    )
    text = re.sub(r"\[variants.ownership.*(?=\[variants.both)", "", text, flags=re.DOTALL)
    (tmp_path / "idea.toml").write_text(
        text.replace("[comparison]", "[comparison]\nscorecard = false\ngames = 2")
    )
    assert len(run_experiment("idea.toml").against_each_other) == 2
    with_the_head = {
        line["variant"] for line in read_metrics("runs/idea") if "ownership_loss" in line
    }
    assert with_the_head == {"both"}


def test_the_changed_loss():
    settings = {"learner.loss": "python:examples.changed_loss:loss", "options.bonus": 0.3}
    assert "entropy" in read_metrics(train(load_config("connect_four", TINY | settings)))[-1]
    assert len(read_plan(EXAMPLES / "changed_loss.toml").variants) == 2


@pytest.mark.parametrize("game", ["connect_four", "four_by_four:free_for_all_3"])
def test_klent_plays_its_opponents_and_resumes_exactly(game):
    others = {"pool": 1, "snapshot_every": 1, "fixed": 1, "agents": ["random"]}
    config = load_config(EXAMPLES / "klent.toml", TINY | {"game": game, "opponents": others})
    with pytest.raises(KeyboardInterrupt):
        train(config, "stopped", callback=interrupt_at(2))
    straight = train(config)
    assert not same_weights(straight, "stopped")
    assert same_weights(straight, resume("stopped"))
    logged = {key for line in read_metrics(straight) for key in line}
    assert {"score_against_fixed", "score_against_pool"} <= logged


def test_psro_fills_the_table_of_line_ups_and_solves_it():
    psro = importlib.import_module("examples.psro")
    agents, payoffs = ["random", "heuristic", "stranger:1"], np.zeros((0, 0, 0))
    for count in (1, 2, 3):
        payoffs = psro.with_newest(payoffs, agents[:count], 30)
    assert payoffs + payoffs.transpose(1, 2, 0) + payoffs.transpose(2, 0, 1) == pytest.approx(1)
    (order, _) = lineup(agents[::-1], psro.GAME, 30).orders
    assert abs(payoffs[2, 1, 0] - order.scores[0]) < abs(payoffs[2, 0, 1] - order.scores[0])

    # In this game, the one who differs from both others wins.
    same = np.eye(2)
    odd_one_out = (1 - same)[:, :, None] * same + same[:, :, None] * same / 3
    assert psro.solve(odd_one_out, 500) == pytest.approx([0.5, 0.5], abs=0.02)
    odd_one_out[0] += 1
    assert psro.solve(odd_one_out, 500)[0] > 0.99
    tiny = {"iterations": 1, "selfplay.games": 8, "network.width": 8}
    assert sum(psro.main(2, tiny, games=6).values()) == pytest.approx(1)


def test_maskable_self_play(capsys, monkeypatch):
    with_short_scorecards(monkeypatch)
    card = importlib.import_module("examples.maskable_self_play").main(rounds=2, steps=2000)
    assert re.search(r"round 1: loses \d+% \d+%\n", capsys.readouterr().out)
    assert card.agent.endswith("round-1.zip!")


def test_connect_n(tmp_path):
    code = (EXAMPLES / "connect_n.py").read_text("utf-8").replace("games=60", "games=6")
    code = code.replace('{"minutes"', '{"evaluation.final_games": 3, "minutes"')
    done = run_python("-c", code, 0.001, cwd=tmp_path, PYTHONPATH=str(ROOT))
    assert re.search(r"^ +0  random$", done.stdout, re.MULTILINE), done.stderr


def test_the_notebook_shows_pictures_and_tables_and_leaves_no_progress_bar(tmp_path):
    text = (EXAMPLES / "tour.ipynb").read_text("utf-8")
    assert "MINUTES = 2" in text
    notebook = nbformat.reads(text.replace("MINUTES = 2", "MINUTES = 0.001"), 4)
    nbclient.execute(notebook, cwd=tmp_path, timeout=300)
    shown = [each.get("data", {}) for cell in notebook.cells for each in cell.get("outputs", [])]
    pages = [each["text/html"] for each in shown if each.get("text/html")]
    assert sum("image/png" in each for each in shown) == 2
    assert ["<table>" in page for page in pages] == [True] * 3


def test_a_users_game_works_in_every_command_and_no_file_imports_it(tmp_path, capsys, monkeypatch):
    for table in ("_factories", "_import_paths"):
        monkeypatch.setattr(registry, table, getattr(registry, table).copy())
    # It is too short for the usual opening.
    (file := tmp_path / "small.py").write_text(
        "from examples.connect_n import *\ngame = lambda: ConnectN(2, 3, 2, 3)"
    )
    name = "python:small:game"
    settings = "".join(f"{word}\n" for word in TINY_WORDS if not word.startswith("threads"))
    comparison = 'comparison = {baselines = ["random"], games = 3}'
    file.with_name("idea.toml").write_text(
        f'game = "{name}"\nseeds = 1\n{settings}{comparison}\n[variants.a]'
    )
    model, game = "runs/idea/a/seed-0", ["--game", name]
    for words in (
        ["check", name],
        ["experiment", "idea.toml"],
        ["train", "--resume", model, "iterations=5"],
        ["eval", model, "--against", "random", "--save-games", "games.jsonl", *game],
        ["lineup", model, "random", "minimax:1", *game],
        ["tournament", model, "--mixed", "--anchor", "minimax:1", *game],
        ["exploit", model, *TINY_WORDS[:2], "evaluation.final_games=3", *game],
        ["replay", "games.jsonl", "--gif", "game.gif", *game],
    ):
        assert run(words) == 0, capsys.readouterr().err

    del (
        sys.modules["small"],
        registry._factories["connect_2:2x3_for_3"],
        registry._import_paths["connect_2:2x3_for_3"],
    )
    assert run(["report", model]) == run(["report", "runs/idea"]) == 0
    for words in (["eval", model, "--against", "random"], ["replay", "games.jsonl"]):
        assert run(words) == 2
        assert "--game python:" in capsys.readouterr().err
    assert "small" not in sys.modules
