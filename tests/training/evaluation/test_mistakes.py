"""Files of positions, and mistake rates."""

import numpy as np
import pytest

from fourfold.agents.base import AgentError
from fourfold.envs import get_game
from fourfold.training import accuracy
from fourfold.training.evaluation.position_files import MAX_POSITIONS, read_positions

from ...helpers import FIXTURES, PONS, needs_pons

GAME = get_game("connect_four")


class Central:
    def act(self, observation):
        return next(move for move in (3, 2, 4, 1, 5, 0, 6) if observation["action_mask"][move])


def read(tmp_path, content, encoding="utf-8"):
    (tmp_path / "positions").write_bytes(content.encode(encoding))
    return read_positions(tmp_path / "positions", GAME)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize(
    "content",
    [
        "4453 2\n112 -3\n",
        "\r\n# Two positions\r\n  4453   +2 # A win.\r\n\r\n112 −3",
        "moves,score\r4453,2\r112,-3\r,\r",
        'My 2 positions\n"Moves";"Score";\n"4453";"2,0";\n\'112\'; -3;\n',
        "sep=\t\nposition\tscore\n4453\t2\n112\t-3.0\n",
        ",score,moves,note\n0,2,4453.0,easy\n1,-3,112,\n",
        '"4453 2"\n"112 -3"\n',
        "4 4 5 3, W\n1 1 2, l\n",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(content, encoding, tmp_path):
    found = read(tmp_path, content, encoding)
    assert (found.moves, found.results.tolist()) == ([[3, 3, 4, 2], [0, 0, 1]], [1, -1])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("44\n\n1111111 0", r"line 3: move 7: .*column 1 is full"),
        ("# Mine\n440", "line 2: move 3: '0' is not a column"),
        ("8", "line 1: move 1: '8' is not a column"),
        ("x453\n44", "line 1: move 1: 'x' is not a column"),
        ("44\nmoves", "line 2: move 1: 'm' is not a column"),
        ("moves,score\nnan,1\n44,1", "line 2: move 1: 'n' is not a column"),
        ("nan,1\n44,1", "line 1: move 1: 'n' is not a column"),
        ("44,1\n#VALUE!,1", "line 2: move 1: '#' is not a column"),
        ("44\n12121212", "line 2: move 8: .*the game is over"),
        ("44\n1212121", "line 2: move 7 ends the game"),
        ("4.45E+15,0", "a spreadsheet has rounded"),
        ("44,1\n,2", "line 2: the moves are missing"),
        ("44 1 2", "no score, one, or 7, not 2"),
        ("44 0.5", "'0.5' is not a score"),
        ("44 1 1 1 x 1 1 1", "each legal move needs a score"),
        ("moves\n", "holds no positions"),
        pytest.param("4\n" * (MAX_POSITIONS + 10), "limit is 100,000 positions", id="long"),
    ],
)
def test_a_fault_is_reported_with_its_place(content, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)


def test_the_shipped_format_still_reads():
    found = read_positions(FIXTURES / "positions_v1.txt", GAME)
    np.testing.assert_equal(found.move_results, [[-1, 1, np.nan, 0, -1, -1, -1]])


@needs_pons
def test_labelled_and_solved_positions_give_the_rate_that_their_scores_imply(tmp_path):
    rows = [line.split() for line in (PONS / "Test_L2_R2.moves").read_text().splitlines()[:300]]
    wrong = 0
    for _, *scores in rows:
        signs = {move: np.sign(int(score)) for move, score in enumerate(scores) if score != "x"}
        wrong += signs[Central().act({"action_mask": [m in signs for m in range(7)]})] < max(
            signs.values()
        )
    versions = {
        "all": map(" ".join, rows),
        "score": (PONS / "Test_L2_R2").read_text().splitlines()[:300],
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
