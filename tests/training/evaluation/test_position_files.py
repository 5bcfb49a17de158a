"""Files of positions."""

import csv
import io
import json

import numpy as np
import pytest

from fourfold.envs import Positions, get_game
from fourfold.training.evaluation.position_files.reader import MAX_POSITIONS, read_positions
from fourfold.training.evaluation.position_files.rows import Columns

from ...helpers import FIXTURES

GAME = get_game("connect_four")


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
        "[2024] Puzzles\n4453 2\n112 -3\n",
        "My moves\n4453 2\n112 -3\n",
        "Position list\nid moves score\n1 4453 2\n2 112 -3\n",
        "Coups;Eval\n4453;2\n112;-3\n",
        "#,moves,score\n1,4453,2 # Good, too.\n# 2,44,0\n3,112,-3\n",
        "position,moves,score\n1,4453,2\n2,112,-3\n",
        "moves,score\n4453 2\n#44,0\n112 -3\n",
        "moves\n4453 2\n112 -3\n",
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
        ("44 -1 1 1 1 1 1 1 1", "line 1: its score is not that of its best move"),
        ("puzzle,line\n12,4453", "line 1: no heading is moves: name the columns"),
        ("id,moves\n1,44\nTotal,44", "line 3: a row of totals"),
        ("id,score\n1,4", "line 1: no heading is moves"),
        ("position,moves,score\n4453,4,-2", "'position' and 'moves' could each be the moves"),
        ("moves,score\n4,4,5,1", "line 2: it has 4 cells under 2 headings"),
        ('moves,note\n44,"open\n45,x', "line 2: a quotation mark is never closed"),
        ("4 4 5 3 3 2 2 1", "could all be moves"),
        ("44 -1000 1 1 1 1 1 1", "each legal move needs a score"),
        ('{"board": [0, 1]}', 'line 1: expected JSON with a "board" of 42'),
        (json.dumps({"board": [1] + [0] * 41}), "no game leads to this board"),
        ('["4453", "112"]', "but found a JSON list of length 2"),
        ('[\n{"fen": "7/7"}\n]', "item 1 .* but found a JSON object with the keys fen"),
        ('{"version": 1, "game": "connect_four", "moves": "44"}', "but found a game record"),
        ('[{"board": [0, 1]}', "line 1: it is not whole JSON"),
        ('// Mine\n[{"board": [0, 1]}]', "line 1: it is not whole JSON"),
        ("moves\n", "holds no positions"),
        pytest.param("4\n" * (MAX_POSITIONS + 10), "limit is 100,000 positions", id="long"),
    ],
)
def test_a_fault_is_reported_with_its_place(content, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize("content", ["opening,best move\n4453,4", "opening best\n4453 4"])
def test_a_column_that_may_be_no_score_is_not_taken_for_one(content, tmp_path):
    found = read(tmp_path, content)
    assert (found.moves, np.isnan(found.results).all()) == ([[3, 3, 4, 2]], True)


def test_under_one_heading_the_moves_may_be_spaced(tmp_path):
    assert read(tmp_path, "moves\n4 4 5 3\n1,2\n3").moves == [[3, 3, 4, 2], [0, 1], [2]]


def test_the_shipped_format_still_reads():
    found = read_positions(FIXTURES / "positions_v1.txt", GAME)
    np.testing.assert_equal(found.move_results, [[-1, 1, np.nan, 0, -1, -1, -1]])


def random_games(random, count):
    games = []
    for length in random.integers(1, 30, count):
        position, moves = Positions.start(GAME), []
        while len(moves) < length:
            position.play(move := position.random_moves(random))
            if position.over[0]:
                break
            moves.append(int(move[0]))
        games.append(moves)
    return games


@pytest.mark.parametrize("seed", range(200))
def test_positions_written_in_a_random_dialect_read_back(seed, tmp_path):
    random = np.random.default_rng(seed)
    games, scores = random_games(random, 6), random.integers(-18, 19, 6).tolist()
    between = random.choice(["", " "])
    columns = {
        "Moves": [between.join(str(move + 1) for move in moves) for moves in games],
        "SCORE": scores,
        "id": [f"#{number}" for number in range(6)],
        "note": random.choice(["a; b, c", 'say "moves"', "one\n44\n# two", "", "café"], 6),
        "depth": random.integers(1, 8, 6),
    }
    has_headings = random.random() < 0.75
    names = ["Moves", "SCORE"]
    if has_headings:
        names = random.permutation([*names, *random.permutation([*columns][2:])[: seed % 4]])
    text = io.StringIO()
    text.write(random.choice(["", "\n", "# Mine, all mine\n", "Best moves of the week\n\n"]))
    quoting, ending = (
        random.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        random.choice(["\n", "\r\n", "\n\n"]),
    )
    writer = csv.writer(
        text,
        delimiter=str(random.choice([*",;\t"])),
        quoting=int(quoting),
        lineterminator=str(ending),
    )
    writer.writerows([names] * has_headings + list(zip(*map(columns.get, names), strict=True)))
    found = read(
        tmp_path, text.getvalue(), random.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    )
    assert (found.moves, found.results.tolist()) == (games, np.sign(scores).tolist())


def test_named_columns_settle_what_is_ambiguous(tmp_path):
    for content, named in (
        ("position,moves,score\n4453,4,-2", Columns("Position")),
        ("best,line,worth\n4,4453,-2", Columns("line", "worth")),
        ("4;-2;4453", Columns("3", "2")),
    ):
        (tmp_path / "positions").write_text(content)
        found = read_positions(tmp_path / "positions", GAME, named)
        assert (found.moves, found.results.tolist()) == ([[3, 3, 4, 2]], [-1])


@pytest.mark.parametrize(
    ("content", "labelled"),
    [
        ("111111 -1000 1 1 1 1 1 1", True),
        ("moves,note,c1,c2,c3,c4,c5,c6,c7\n111111,,x,1,1,1,1,1,1", True),
        ("moves,score,depth,nodes,ms,ply,a,b,c\n111111,1,12,300,4,4,1,1,1", False),
    ],
)
def test_only_columns_that_count_the_moves_are_their_scores(content, labelled, tmp_path):
    found = read(tmp_path, content)
    np.testing.assert_equal(found.move_results[0], [np.nan] + [1 if labelled else np.nan] * 6)
    assert found.results == 1


def test_boards_in_the_public_layouts(tmp_path):
    games = random_games(np.random.default_rng(0), 60)
    positions = Positions.start(GAME, 60)
    positions.replay(games)
    boards, even = positions.observations(0) @ [1, 2], positions.players == 0
    scores = np.where(positions.masks(), -3, -99).tolist()
    kaggle = [
        json.dumps({"board": board.ravel().tolist(), "score": -3, "move score": own})
        for board, own in zip(boards, scores, strict=True)
    ]
    uci = [",".join([*np.array([*"bxo"])[board[::-1].T.ravel()], "loss"]) for board in boards[even]]
    for lines, wanted in ((kaggle, positions), (uci, positions[even])):
        found = read(tmp_path, "\r\n".join(lines))
        assert np.array_equal(found.positions.observations(), wanted.observations())
        assert (found.results == -1).all()


@pytest.mark.parametrize("indent", [None, 2])
def test_boards_as_one_json_list(indent, tmp_path):
    boards = [[0] * 38 + [1, 0, 0, 0], [0] * 42]
    labelled = [{"board": boards[0], "score": -1}, {"board": boards[1], "score": None}]
    for content, results in ((labelled, [-1, np.nan]), (boards, [np.nan] * 2)):
        found = read(tmp_path, json.dumps(content, indent=indent))
        assert found.moves == [[3], []]
        np.testing.assert_equal(found.results, results)
    for one_board in (labelled[0], boards[0]):
        assert read(tmp_path, "# Mine\n" + json.dumps(one_board, indent=indent)).moves == [[3]]
