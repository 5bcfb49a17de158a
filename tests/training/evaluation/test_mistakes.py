"""Files of positions, and mistake rates."""

import numpy as np
import pytest

from fourfold.agents.base import AgentError
from fourfold.training import accuracy
from fourfold.training.evaluation.mistakes import shipped_positions

from ...helpers import PONS, needs_pons


class Central:
    def act(self, observation):
        return next(move for move in (3, 2, 4, 1, 5, 0, 6) if observation["action_mask"][move])


@needs_pons
def test_labelled_and_solved_positions_give_the_rate_that_their_scores_imply(tmp_path):
    rows = [
        line.split() for line in (PONS / "Test_L2_R2.moves").read_text("utf-8").splitlines()[:300]
    ]
    wrong = 0
    for _, *scores in rows:
        signs = {move: np.sign(int(score)) for move, score in enumerate(scores) if score != "x"}
        wrong += signs[Central().act({"action_mask": [m in signs for m in range(7)]})] < max(
            signs.values()
        )
    versions = {
        "all": map(" ".join, rows),
        "score": (PONS / "Test_L2_R2").read_text("utf-8").splitlines()[:300],
        "bare": (row[0] for row in rows),
    }
    results = []
    for name, lines in versions.items():
        (tmp_path / name).write_text("\n".join(lines))
        results.append(accuracy(Central(), tmp_path / name, worst=10))
    assert results[0].overall.mistakes == wrong > 0
    assert all(
        (each.overall, each.worst) == (results[0].overall, results[0].worst) for each in results
    )


def test_a_small_file_worked_out_in_full(tmp_path):
    # The centre throws away the first win, keeps the second, and loses nothing in the third.
    (tmp_path / "three.txt").write_text("121212\n414141\n33445\n")
    result = accuracy(Central(), [tmp_path / "three.txt"])
    assert [(each.name, each.positions, each.mistakes) for each in result.by_set] == [
        ("three", 3, 1)
    ]
    assert [each.name for each in result.by_stage] == ["opening"]
    (mistake,) = result.worst
    assert (mistake.moves, mistake.played, mistake.result_after) == ("121212", "4", "loss")
    assert "1" in mistake.better
    assert accuracy("perfect", tmp_path / "three.txt").overall.mistakes == 0


def test_the_shipped_positions_separate_the_baselines():
    results = [accuracy(name) for name in ("random", "heuristic", "minimax:5")]
    assert results[0].overall.interval[0] > results[1].overall.interval[1]
    assert results[1].overall.interval[0] > results[2].overall.interval[1]
    assert [each.positions for each in results[0].by_stage] == [3000, 2000, 1000]


def test_a_failing_agent_is_named_with_the_position(tmp_path):
    (tmp_path / "full").write_text("44\n444444\n")
    stubborn = type("Stubborn", (), {"act": lambda self, _: 3})()
    with pytest.raises(AgentError, match=r"Stubborn played the illegal move 4 .* after 444444"):
        accuracy(stubborn, tmp_path / "full")


def test_an_agent_without_act_batch_is_reset_before_each_position(tmp_path):
    calls = []

    class Noting(Central):
        def reset(self, seed):
            calls.append("reset")

        def act(self, observation):
            calls.append("act")
            return super().act(observation)

    (tmp_path / "three.txt").write_text("121212\n414141\n33445\n")
    accuracy(Noting(), tmp_path / "three.txt")
    assert calls == ["reset", "act"] * 3


@pytest.mark.parametrize(
    ("relabel", "message"),
    [
        (lambda ply, results: [np.nanmax(results) * (-1) ** ply], "the position is labelled a"),
        (lambda ply, results: [-1], "the position is labelled a loss"),
        (lambda ply, results: results * (-1) ** ply, "the move . is labelled a"),
    ],
)
def test_labels_that_the_solver_contradicts_are_refused(relabel, message, tmp_path):
    source = shipped_positions("connect_four")[0]
    lines = []
    for moves, results in zip(source.moves[:40], source.move_results[:40], strict=True):
        labels = (
            "x" if np.isnan(label) else f"{label:.0f}" for label in relabel(len(moves), results)
        )
        lines.append(" ".join([source.positions.game.format_moves(moves), *labels]))
    (tmp_path / "wrong").write_text("\n".join(lines))
    with pytest.raises(ValueError, match=rf"wrong, line \d+: {message}"):
        accuracy("perfect", tmp_path / "wrong")


@pytest.mark.parametrize(
    ("line", "message"),
    [("33445 W", "a win, but the solver finds a loss"), ("414141 D", "a draw, but .* a win")],
)
def test_one_wrong_label_is_refused_rather_than_counted_as_a_mistake(line, message, tmp_path):
    (tmp_path / "wrong").write_text(f"121212 W\n{line}")
    with pytest.raises(ValueError, match=f"line 2: the position is labelled {message}"):
        accuracy(Central(), tmp_path / "wrong")
