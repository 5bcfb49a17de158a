"""Playing in the terminal, and watching saved games."""

import io
import json
import random
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fourfold.cli.live_game import LiveGame
from fourfold.cli.main import run
from fourfold.envs import get_game
from fourfold.training import read_games

from ...agents.gym_envs.test_remembering_agents import Remembers
from ...helpers import FIXTURES
from ...reference import GAMES, lively_move, reference_for

TWO_PEOPLE = ["--player", "human", "--player", "Human"]


@pytest.fixture
def play(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def typed(lines, *arguments):
        monkeypatch.setattr("sys.stdin", io.StringIO(lines))
        assert run(["play", *arguments]) == 0
        return capsys.readouterr().out

    return typed


@pytest.mark.parametrize("name", [*GAMES, "four_by_four:teams+one_point_per_move"])
def test_the_person_moves_first_against_pretrained(play, name):
    game = get_game(name)
    output = play(f"{game.format_move(3)}\n", name)
    assert f"1. {game.seat_name(0)}, human, plays {game.format_move(3)}." in output
    assert output.count(", pretrained, plays") == game.seats - 1
    assert "\x1b" not in output


def test_moves_are_echoed_explained_and_asked_for_again(play):
    lines = "\ufeffra1\r\n gB1 \n\nb c1\nYE1\nyd1\nzz\nGa1\nRd1\nyd1\nQUIT\nRh8\n"
    output = play(lines, "four-by-four", *TWO_PEOPLE)
    assert re.findall(r"plays (\w+)", output) == ["Ra1", "Gb1", "Bc1", "Ye1", "Rd1"]
    assert "Yd1 cannot be played: e1 next door is yellow" in output
    assert "'zz' is not a move" in output
    assert "plays Rd1 and scores 1." in output
    assert " 1 R (g)(b)[r](y) . " in output


def test_undo_takes_back_the_agents_reply_too(play):
    output = play("undo\n4\n1\nundo\nsave\n", "connect_four", "--against", "random")
    assert "no move of yours" in output
    (record,) = read_games("game-1.jsonl")
    assert (len(record.moves), record.moves[0], record.finished) == (2, "4", False)


def test_a_hint_finds_the_win_and_a_finished_game_can_be_undone(play):
    output = play("hint\n1\nhint\n2\nundo\n2\n", "connect_four", "--moves", "121212", *TWO_PEOPLE)
    assert "Hint: 1. Your expected share of the win is 100%" in output
    assert "player_0 (X) wins." in output
    assert output.count("the game is over") == 2
    assert "7. player_0 (X), human, plays 2." in output


def test_saving_adds_to_games_and_spares_other_files(play):
    Path("notes.txt").write_text("mine")
    output = play("4\nsave notes.txt\nsave my games\n5\nsave my games\nsave .\n", *TWO_PEOPLE)
    assert "notes.txt, line 1" in output
    assert Path("notes.txt").read_text("utf-8") == "mine"
    play("6\n", "--resume", "my games", "--save", "my games", *TWO_PEOPLE)
    assert [record.moves for record in read_games("my games")] == ["4", "45", "456"]


def test_a_resumed_game_credits_each_player_once(play):
    play("4\n", "--against", "random", "--save", "g")
    for typed, agent in (("", "heuristic"), ("1\n", "minimax:1"), ("7\n", "random")):
        play(typed, "--resume", "g", "--against", agent, "--save", "g")
    opponents = [record.players[1] for record in read_games("g")]
    assert opponents == ["random"] * 2 + ["random + minimax:1"] * 2


def test_agents_alone_play_to_the_end(play):
    seats = ["--player", "random", "--player", "heuristic", "--player", "minimax:1"]
    for _ in range(2):
        play("", "four_by_four:good_neighbour", *seats, "--first-player=2", "--seed=1", "--save=g")
    first, second = read_games("g")
    assert first == second
    assert (first.finished, first.first_player, first.players[1]) == (True, 2, "heuristic")


@pytest.mark.parametrize(("no_colour", "coloured"), [("", True), ("1", False)])
def test_colour_follows_no_color(play, monkeypatch, no_colour, coloured):
    for name, value in {
        "FORCE_COLOR": "1",
        "TERM": "xterm-256color",
        "NO_COLOR": no_colour,
    }.items():
        monkeypatch.setenv(name, value)
    output = play("", "--moves", "44", *TWO_PEOPLE)
    assert bool(re.search(r"\x1b\[[0-9;]*(48;|;43m)", output)) == coloured
    assert "[O]" in output


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("play conect_four", "connect_four"),
        ("play --player human", "has 2 seats"),
        ("play --player human --against random", "either"),
        ("play --seat 2", "--seat"),
        ("play --first-player 2", "0, 1, random"),
        ("play --moves 1111111", "column 1 is full"),
        ("play four_by_four --against perfect", "no exact solver"),
        ("play --resume nowhere", "cannot read nowhere"),
        (f"replay {FIXTURES}/games_v1.jsonl --number 99", "no game 99"),
        (f"replay {FIXTURES}/games_v1.jsonl --gif games.jsonl", ".gif"),
        (f"replay {FIXTURES}/games_v1.jsonl --delay nan", "--delay"),
    ],
)
def test_mistakes_get_one_line(capsys, arguments, cause):
    assert run(arguments.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()[-1:]
    assert cause in line


@pytest.mark.parametrize("name", GAMES[1:])
def test_turns_and_the_table_follow_the_literal_rules(name):
    live, reference, chance = LiveGame(get_game(name)), reference_for(name), random.Random(3)
    while not reference.over:
        assert live.gains() == {move: reference.scores(move) for move in reference.legal()}
        mover, action = reference.player, lively_move(reference, chance)
        points, live = reference.scores(action), live.play(action)
        reference.play(action)
        turn, table = live.turns()[-1], live.game.lay_out(live.scene)
        assert (turn.seat, turn.points) == (mover, points)
        assert (
            reference.over or (mover + 1 + len(turn.skipped)) % reference.seats == reference.player
        )
        assert [list(seat.reserve) for seat in table.seats] == reference.reserves
        assert (sum(cell.is_marked for cell in table.cells) >= 4) == (points > 0)


def test_replay_shows_every_move_and_obeys_no_name(tmp_path, capsys):
    fields = json.loads((FIXTURES / "games_v1.jsonl").read_text("utf-8").splitlines()[0])
    fields["players"][0] = "[red]\x1b[2J"
    (tmp_path / "games").write_text(json.dumps(fields))
    assert run(["replay", str(tmp_path / "games")]) == 0
    output, (record,) = capsys.readouterr().out, read_games(tmp_path / "games")
    assert (
        get_game(record.game).parse_moves(" ".join(re.findall(r"plays (\w+)", output)))
        == record.actions
    )
    assert "[red]?[2J" in output


def test_a_gif_has_a_frame_for_each_position(tmp_path):
    record = read_games(FIXTURES / "games_v1.jsonl")[1]
    arguments = ["--number", "2", "--gif", str(tmp_path / "game.gif")]
    assert run(["replay", str(FIXTURES / "games_v1.jsonl"), *arguments]) == 0
    with Image.open(tmp_path / "game.gif") as gif:
        assert gif.n_frames == len(record.actions) + 1
        gif.seek(gif.n_frames - 1)
        last = np.array(gif.convert("RGB"), int)
    live = LiveGame.from_record(record)
    assert np.abs(last - live.game.draw_picture(live.scene)).mean() < 2


def test_an_agent_that_remembers_is_not_shown_a_move_that_was_taken_back(play):
    agent = f"python:{Remembers.__module__}:Remembers"
    output = play("4\n5\n6\nundo\n7\n", "connect_four", "--against", agent)
    assert "".join(re.findall(r"plays (\w+)", output)) == "41516171"
