"""Users' own algorithms and losses."""

from typing import NamedTuple

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from fourfold.cli.main import run
from fourfold.envs import Positions
from fourfold.training import (
    Optimiser,
    ReplayBuffer,
    SelfPlay,
    alphazero,
    load_config,
    ppo,
    read_metrics,
    resume,
    train,
)

from ...helpers import TINY, TINY_WORDS
from .test_runs import interrupt_at, same_weights

HERE = f"python:{__name__}"


class Own:
    def __init__(self, config, network):
        self.config, self.network, self.count = config, network, 0
        self.selfplay = SelfPlay(config.game, config.selfplay, config.seed)
        self.buffer = ReplayBuffer(alphazero.Examples, config.options["Kept"])
        self.optimiser = Optimiser(network, config.learner)

    def iterate(self, iteration, spent):
        while not len((games := self.selfplay.step(self.network)).lengths):
            pass
        self.buffer.add(games.examples)
        batch, self.count = self.buffer.sample(32, iteration), self.count + 1
        with self.optimiser.learning(spent):
            logits, _ = self.network.predict(Positions(self.config.game, batch.states))
            policy = torch.from_numpy(batch.policy_by_action(self.network.game))
            loss = torch.nn.functional.cross_entropy(logits + torch.randn_like(logits), policy)
            self.optimiser.minimise(loss)
        return {"mine": loss, "count": np.int8(self.count), "undefined": float("nan")}

    def snapshot(self):
        games = self.selfplay.snapshot()
        return self.optimiser.snapshot() | self.buffer.snapshot() | games | {"count": self.count}

    def restore(self, arrays):
        self.optimiser.restore(arrays)
        self.buffer.restore(arrays)
        self.selfplay.restore(arrays)
        self.count = int(arrays["count"])


def test_a_users_algorithm_gets_all_that_ours_do(tmp_path):
    config = load_config("connect_four", TINY | {"algorithm": f"{HERE}:Own", "options.Kept": 50})
    straight = train(config, tmp_path / "straight")
    with pytest.raises(KeyboardInterrupt):
        train(config, tmp_path / "stopped", callback=interrupt_at(2))
    assert not same_weights(straight, tmp_path / "stopped")
    assert same_weights(straight, stopped := resume(tmp_path / "stopped"))
    assert [line["count"] for line in read_metrics(stopped)] == [1, 2, 3, 4]
    assert "NaN" not in (stopped.folder / "metrics.jsonl").read_text("utf-8")
    assert len(EventAccumulator(str(stopped.folder / "tensorboard")).Reload().Scalars("mine")) == 4
    assert 'alt="mine"' in (stopped.folder / "report.html").read_text("utf-8")
    assert "<td>network@2</td>" in stopped._repr_html_()


def wrapped(logits, values, batch):
    terms = {"alphazero": alphazero, "ppo": ppo}[batch.config.algorithm].loss(logits, values, batch)
    if batch.config.algorithm == "alphazero":
        assert torch.allclose((batch.policy * batch.masks).sum(dim=1), torch.ones(1))
    size = logits.square().mean()
    return terms | {"size": size, "loss": terms["loss"] + batch.options["weight"] * size}


@pytest.mark.parametrize("algorithm", ["alphazero", "ppo"])
def test_a_wrapped_loss_changes_training_only_by_what_it_adds(algorithm, tmp_path):
    settings = TINY | {"algorithm": algorithm}
    plain = train(load_config("connect_four", settings), tmp_path / "plain")
    for weight in (0, 1):
        own = {"learner.loss": f"{HERE}:wrapped", "options": {"weight": weight}}
        changed = train(load_config("connect_four", settings | own), tmp_path / str(weight))
        assert same_weights(plain, changed) == (weight == 0)
    last = read_metrics(changed)[-1]
    usual = last["policy_loss"] + last["value_loss"] - 0.15 * last.get("entropy", 0)
    assert last["loss"] == pytest.approx(usual + last["size"], abs=1e-5)


def unnamed(logits, values, batch):
    return values.mean()


def misnamed(logits, values, batch):
    return {"total": values.mean()}


def unreduced(logits, values, batch):
    return {"loss": values}


def detached(logits, values, batch):
    return {"loss": values.mean().detach()}


def raising(logits, values, batch):
    return int("mine")


class Forgetful:
    def __init__(self, config, network):
        self.options = config.options

    def iterate(self, iteration, spent):
        return self.options.get("metrics", {})


class Careless(Forgetful):
    restore = print

    def snapshot(self):
        return {"state": {"nested": 1}}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("learner.loss=*:unnamed", 'the key "loss", not Tensor'),
        ("learner.loss=*:misnamed algorithm=ppo", "the key \"loss\", not ['total']"),
        ("learner.loss=*:unreduced", "must be a scalar tensor, not shape (11, 2)"),
        ("learner.loss=*:detached", "has no gradient"),
        ("learner.loss=*:missing", "cannot import"),
        ("algorithm=python:nowhere:Own", "No module named 'nowhere'"),
        ("algorithm=*:unnamed", "must take (config, network)"),
        ("algorithm=*:Forgetful", "it has no snapshot or restore"),
        ("algorithm=*:Careless", "'state' is a dict"),
        ("algorithm=*:Careless options.metrics.games=3", "give new_games"),
        ("algorithm=*:Careless options.metrics.sizes=[1,2]", "must be one number"),
    ],
)
def test_a_mistake_is_named_before_any_long_work(words, message, tmp_path, capsys):
    words = words.replace("*", HERE).split()
    assert run(["train", "connect_four", "minutes=60", *words, "--out", str(tmp_path / "run")]) == 2
    assert message in capsys.readouterr().err
    assert (tmp_path / "run").exists() == ("Careless" in words[0])


def test_an_exception_in_a_users_code_keeps_its_traceback(tmp_path):
    with pytest.raises(ValueError, match="invalid literal") as caught:
        run(
            [
                "train",
                "connect_four",
                *TINY_WORDS,
                f"learner.loss={HERE}:raising",
                "--out",
                str(tmp_path),
            ]
        )
    assert caught.traceback[-1].name == "raising"


def test_a_buffer_names_what_does_not_fit():
    class Step(NamedTuple):
        seen: np.ndarray
        reward: np.ndarray

    buffer = ReplayBuffer(Step, 10)
    with pytest.raises(ValueError, match="empty"):
        buffer.sample(1)
    buffer.add(Step(torch.ones(4, 3), np.zeros(4)))
    for wrong, name in (
        (Step(np.ones((4, 1)), np.zeros(4)), "seen"),
        (Step(np.ones((4, 3)), np.zeros(1)), "reward"),
    ):
        with pytest.raises(ValueError, match=f"{name} has shape"):
            buffer.add(wrong)
    assert len(buffer) == 4
