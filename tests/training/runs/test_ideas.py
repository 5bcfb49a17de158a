"""An idea with no new learner: endings, heads, an average, saved games and callbacks."""

import threading

import numpy as np
import pytest
import torch

from fourfold.agents import load_model, make_network
from fourfold.agents.networks.model_file import weights_of
from fourfold.cli.main import run
from fourfold.envs import Positions, action_images
from fourfold.training import (
    Optimiser,
    alphazero,
    load_config,
    ppo,
    read_games,
    read_metrics,
    resume,
    train,
)
from fourfold.training.learning.average import with_weights
from fourfold.training.runs import folder

from ...helpers import TINY, TINY_WORDS, random_positions
from .test_runs import interrupt_at, same_weights

HERE = f"python:{__name__}"
QUIET = TINY | {"evaluation.games": 0, "evaluation.final_games": 0}
both_algorithms = pytest.mark.parametrize("algorithm", ["alphazero", "ppo"])

seen, lock = [], threading.Lock()


def usual(logits, values, batch):
    return {"alphazero": alphazero, "ppo": ppo}[batch.config.algorithm].loss(logits, values, batch)


def noting(logits, values, batch):
    assert (batch.final_positions.over.all(), batch.next_actions.dtype) == (True, torch.int64)
    with lock:
        seen.extend(zip(batch.positions, batch.final_positions, batch.next_actions, strict=True))
    return usual(logits, values, batch)


def next_move(logits, values, batch):
    terms = usual(logits, values, batch)
    error = torch.nn.functional.cross_entropy(
        batch.heads["next"], batch.next_actions, ignore_index=-1
    )
    return terms | {"loss": terms["loss"] + error, "next_loss": error}


def Headless(game, config):
    return make_network(game, width=8)


def final_totals(logits, values, batch):
    totals = batch.tensor(batch.final_positions.totals()).float()
    return {"loss": torch.nn.functional.mse_loss(batch.heads["totals"], totals)}


@both_algorithms
@pytest.mark.parametrize("game", ["connect_four", "four_by_four:good_neighbour"])
def test_a_loss_sees_what_the_saved_games_say_followed(game, algorithm, tmp_path):
    settings = {"algorithm": algorithm, "learner.loss": f"{HERE}:noting", "selfplay.save_games": 1}
    settings |= {"opponents.fixed": 1, "opponents.agents": ["random"], "selfplay.moves": 40}
    train(
        load_config(game, QUIET | settings),
        tmp_path,
        callback=lambda it: it["iteration"] > 1 or seen.clear(),
    )
    images, truths = action_images(game), {}
    for record in read_games(tmp_path / "games.jsonl"):
        for symmetry, image in enumerate(images):
            states, following = (
                record.replay().transformed(symmetry).states,
                [*image[record.actions[1:]], -1],
            )
            for state, action in zip(states, following, strict=False):
                truths[state.tobytes(), states[-1].tobytes(), action] = symmetry
    found = [truths[a.states.tobytes(), b.states.tobytes(), int(action)] for a, b, action in seen]
    assert len(found) > 100
    assert len(set(found)) > 1 or algorithm == "ppo"


@both_algorithms
def test_a_run_with_all_of_them_resumes_exactly(algorithm, tmp_path):
    settings = {
        "algorithm": algorithm,
        "learner.loss": f"{HERE}:next_move",
        "network.heads.next": 7,
    }
    settings |= {"learner.average": 0.8, "selfplay.save_games": 0.5, "iterations": 6}
    config = load_config("connect_four", TINY | settings)
    straight = train(config, tmp_path / "straight")
    with pytest.raises(KeyboardInterrupt):
        train(config, tmp_path / "stopped", callback=interrupt_at(3))
    with (tmp_path / "stopped" / "games.jsonl").open(
        "a"
    ) as file:  # As if it had been killed later.
        file.write(
            (straight.folder / "games.jsonl").read_text("utf-8").splitlines()[-1] + '\n{"vers'
        )
    stopped = resume(tmp_path / "stopped")
    assert same_weights(straight, stopped)
    games = read_games(stopped.folder / "games.jsonl")
    assert games == read_games(straight.folder / "games.jsonl")
    assert len(games) == pytest.approx(read_metrics(stopped)[-1]["games"] / 2, abs=3)
    fresh = make_network("connect_four", **config.network.model_dump())
    assert not torch.equal(
        fresh.heads["next_head"].weight, load_model(stopped).heads["next_head"].weight
    )


def test_a_buffer_from_before_the_loss_serves_any_loss_that_needs_no_endings(tmp_path):
    train(load_config("connect_four", QUIET), tmp_path)
    with pytest.raises(ValueError, match="does not say how its games ended"):
        resume(tmp_path, {"iterations": 5, "learner.loss": f"{HERE}:noting"})
    assert resume(tmp_path, {"iterations": 5, "learner.loss": f"{HERE}:usual"}).iterations == 5


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (
            "learner.loss=*:next_move network.heads.nexts=7",
            "unknown head 'next'; did you mean 'nexts'",
        ),
        ("learner.loss=*:next_move network.heads.next=2", "does not fit network.heads.next=2"),
        (
            "learner.loss=*:final_totals network.heads.totals=1",
            "does not fit network.heads.totals=1",
        ),
        ("network.heads.next=0", "network.heads.next cannot be 0"),
        ("network.heads.next=7 network.kind=*:Headless", "must give the head 'next'"),
    ],
)
def test_a_wrong_head_is_one_line_before_any_work(words, message, tmp_path, capsys):
    words = words.replace("*", HERE)
    assert (
        run(["train", "connect_four", *TINY_WORDS, *words.split(), "--out", str(tmp_path / "run")])
        == 2
    )
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_a_run_starts_from_a_model_with_heads_added_kept_or_dropped(tmp_path):
    def started(source, name, **heads):
        settings = {key: it for key, it in QUIET.items() if not key.startswith("network")}
        settings |= {"start_from": source, "network.heads": heads, "learner.learning_rate": 1e-9}
        return train(
            load_config("connect_four", settings | {"iterations": 2, "seed": len(name)}),
            tmp_path / name,
        )

    first = started("pretrained:1", "first", kept=3, dropped=2)
    second = started(first.folder, "second", kept=3, added=4)
    before, after = (weights_of(load_model(each)) for each in (first, second))
    assert {name.split(".")[1] for name in after if "heads" in name} == {"kept_head", "added_head"}
    before |= weights_of(load_model("pretrained:1", "connect_four"))
    assert all(
        np.allclose(before[name], after[name], atol=1e-6) for name in after if "added" not in name
    )
    with pytest.raises(ValueError, match="has a head 'kept' of size 3, not 5"):
        started(first.folder, "third", kept=5)


@pytest.mark.parametrize("kind", ["patterns", "mlp"])
def test_the_average_weighs_each_step_by_the_decay(kind):
    network, history = make_network("connect_four", kind=kind, width=8), []
    optimiser = Optimiser(network, load_config("connect_four", {"learner.average": 0.7}).learner)

    def flat():
        return torch.cat([each.detach().ravel() for each in network.parameters()])

    for step in range(6):
        optimiser.minimise(
            network.predict(random_positions("connect_four", 9, step))[0].square().mean()
        )
        history.append(flat())
    shares = 0.7 ** torch.arange(5, -1, -1)
    with with_weights(network, optimiser.averaged_weights()):
        assert torch.allclose(flat(), shares / shares.sum() @ torch.stack(history), atol=1e-6)
    assert torch.equal(flat(), history[-1])


@both_algorithms
def test_the_average_is_the_model_and_leaves_training_as_it_was(algorithm, tmp_path):
    live = []

    def note(metrics, run):
        live.append(run.network.policy.weight.detach().clone())

    plain = train(load_config("connect_four", TINY | {"algorithm": algorithm}), tmp_path / "plain")
    settings = TINY | {
        "algorithm": algorithm,
        "learner.average": 0.9,
        "evaluation.every_seconds": 0,
    }
    smooth = train(load_config("connect_four", settings), tmp_path / "smooth", callback=note)
    assert torch.equal(load_model(plain).policy.weight, live[-1])
    assert not torch.equal(load_model(smooth).policy.weight, live[-1])
    assert same_weights(smooth, max((smooth.folder / "checkpoints").glob("*")))
    for each in (plain, smooth):
        resume(each, {"iterations": 5, "learner.average": 0})
    assert same_weights(plain, smooth)


def test_a_full_file_of_games_stays_readable(tmp_path, monkeypatch, caplog):
    config = load_config("connect_four", QUIET | {"selfplay.save_games": 1})
    whole, capped = tmp_path / "whole" / "games.jsonl", tmp_path / "capped" / "games.jsonl"
    train(config, whole.parent)
    monkeypatch.setattr(folder, "MAX_RECORD_BYTES", whole.stat().st_size - 1)
    train(config, capped.parent)
    assert 0 < len(read_games(capped)) < len(read_games(whole))
    assert whole.read_bytes().startswith(capped.read_bytes())
    assert caplog.text.count("has reached the limit") == 1


def test_a_callback_logs_more_and_stops_early(tmp_path):
    def watch(metrics, run):
        assert (run.folder, run.config.iterations) == (tmp_path, 4)
        run.log({"opening_value": run.network.predict(Positions.start("connect_four"))[1][0, 0]})
        if metrics.pop("iteration") == 2:
            run.stop()

    stopped = train(load_config("connect_four", TINY), tmp_path, callback=watch)
    assert (stopped.iterations, len(stopped.results)) == (2, 2)
    lines = read_metrics(stopped)
    assert [line["iteration"] for line in lines] == [1, 2]
    value = load_model(stopped).evaluate(Positions.start("connect_four"))[1][0, 0]
    assert lines[-1]["opening_value"] == pytest.approx(value)
    assert 'alt="opening_value"' in (tmp_path / "report.html").read_text("utf-8")
    assert resume(tmp_path, callback=print).iterations == 4
