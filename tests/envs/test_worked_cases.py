"""Positions whose results are known from the rules."""

import numpy as np
import pytest

from fourfold.envs import Positions, connect_four_v0, four_by_four_v0, get_game

DUEL = get_game("four_by_four")
NO_PLACE = (
    "Rb2 Re2 Rg3 Rc4 Re5 Rb6 Rg6 Rd7 Rg1 Ra4 Rf8 Yd1 Ba8 Yb8 Yh7 Yh4 Ba1 Bc1 Gh5 Bc8 Yh2 Gd3 Bf4 "
    "Gh8 Ya7 Bc3 Yc6 Ge6 Yf2 Gb5 Gg2 Yb1 Be7 Ya5 Yg5 Yd5 Gh1 Be1 Be3 Bg7 Gh3 Ba3 Ge8 Gb3 Ge4 Gf7 "
    "Bf6"
)


def played(moves, module=four_by_four_v0, **options):
    env = module.raw_env(render_mode="ansi", **options)
    env.reset()
    for move in env.game.split_moves(moves):
        env.step(env.game.parse_move(move))
    return env


def reserve(env, seat):
    return env.state()[0, 0, 8 + 6 * seat : 12 + 6 * seat].tolist()


@pytest.mark.parametrize(
    ("moves", "scores", "face_down"),
    [
        ("Ra1 Rb2", [0, 0], ""),
        ("Ra1 Gb1 Ba2 Yb2", [0, 1], "a1 b1 a2 b2"),
        ("Ra1 Gb1 Ba2 Yb2 Gc1", [0, 1], "a1 b1 a2 b2"),
        ("Ra1 Gb1 Yd1 Bc1", [0, 1], "a1 b1 c1 d1"),
        ("Ra1 Gb1 Bc1 Rd1 Yd1", [1, 0], "a1 b1 c1 d1"),
        ("Ra1 Gb1 Bc1 Rd1 Ya1", [1, 0], "a1 b1 c1 d1"),
        ("Ra1 Gb1 Bc1 Re1 Yd1", [2, 0], "a1 b1 c1 d1 e1"),
        ("Ra1 Gb1 Ba2 Yb2 Rc2 Gd2 Be2 Yb2", [0, 2], "a1 b1 a2 b2 c2 d2 e2"),
        ("Re5 Gf6 Bg7 Yh8", [0, 1], "e5 f6 g7 h8"),
        ("Rh1 Gg2 Bf3 Ye4", [0, 1], "h1 g2 f3 e4"),
        ("Rg1 Gh1 Ba2 Yb2", [0, 0], ""),  # No line wraps around the edge.
    ],
)
def test_scoring(moves, scores, face_down):
    env = played(moves)
    assert env.infos["player_0"]["scores"].tolist() == scores
    turned = np.argwhere(env.state()[..., 4:8].any(axis=2))
    assert [f"{'abcdefgh'[column]}{row + 1}" for row, column in turned] == face_down.split()


@pytest.mark.parametrize(
    ("moves", "rule"),
    [
        ("Ra1 Rb1", "a1 next door is red"),
        ("Ra1 Gb1 Bc1 Ye1 Yd1", "e1 next door is yellow"),
        ("Ra1 Ga1", "cover another only if it scores"),
        ("Ra1 Ga8 Rc1 Gc8 Re1 Ge8 Rg1 Gg8 Ra3 Ga6 Rc3 Gc6 Re3", "player_0 has no red pawn"),
    ],
)
def test_illegal_moves_name_their_rule(moves, rule):
    *before, last = moves.split()
    env = played(" ".join(before))
    with pytest.raises(ValueError, match=rule):
        env.step(DUEL.parse_move(last))


def test_covering_wins_the_pawn():
    assert reserve(played("Ra1 Gb1 Bc1 Rd1 Yd1"), 0) == [6, 6, 5, 5]
    assert reserve(played("Ra1 Gb1 Ba2 Yb2 Rc2 Gd2 Be2 Yb2"), 1)[3] == 5


def test_one_point_per_move_turns_the_same_pawns():
    plain, capped = (played("Ra1 Gb1 Bc1 Re1 Yd1", one_point_per_move=on) for on in (False, True))
    assert capped.infos["player_0"]["scores"].tolist() == [1, 0]
    assert np.array_equal(plain.state()[..., :8], capped.state()[..., :8])


def test_the_game_ends_when_the_last_pawn_has_no_place():
    env = played(NO_PLACE)
    assert all(env.terminations.values())
    assert env.rewards == {"player_0": 0, "player_1": 0}
    assert (reserve(env, 0), reserve(env, 1)) == ([0, 0, 0, 0], [1, 0, 0, 0])


def test_a_seat_with_pawns_but_no_place_is_skipped():
    # The same board, but seat 0 still holds two blue pawns, and seat 1 only its red one.
    board = played(NO_PLACE).state()
    board[5, 5, 2] = board[2, 4, 2] = 0  # Take back Bf6 and Be3, which red pawns are next to.
    board[..., 10], board[..., 13] = 2, 1
    position = Positions.from_observations(DUEL, [board])
    position.play_written("Bf6")
    assert position.players[0] == 0
    assert not position.over[0]


def test_actions_and_notation():
    assert [DUEL.parse_move(move) for move in ("Ra1", "Rb1", "Ra2", "ga1", "YH8")] == [
        0,
        1,
        8,
        64,
        255,
    ]


def test_a_line_made_by_the_last_token_wins():
    env = played("211131416572345677654327654322345677654321", connect_four_v0)
    assert env.state().sum() == 42
    assert env.rewards == {"player_0": -1, "player_1": 1}
    assert env.render().endswith("player_1 (O) wins")


def test_a_full_board_without_a_line_is_a_draw():
    env = played("111111222222333333544444455555666666777777", connect_four_v0)
    assert all(env.terminations.values())
    assert env.rewards == {"player_0": 0, "player_1": 0}


def test_text_rendering():
    assert played("4453", connect_four_v0).render().splitlines()[-4:] == [
        ". . . O . . .",
        ". . O X X . .",
        "1 2 3 4 5 6 7",
        "player_0 (X) to move",
    ]
    lines = played("Ra1 Gb1 Ba2 Yb2 Gc1", mode="teams").render().splitlines()
    assert lines[:3] == ["  a b c d e f g h", "1 r g G . . . . .", "2 b y . . . . . ."]
    assert lines[-4] == "player_1  R3 G2 B3 Y3  points 0  total 1 with player_3"
    assert lines[-1] == "player_1 to move"
