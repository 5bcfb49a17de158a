"""Pictures and windows."""

import pickle

import gymnasium
import numpy as np
import pytest
from PIL import ImageColor

from fourfold.envs import BoardGameEnv
from fourfold.envs.connect_four import picture as connect_four
from fourfold.envs.four_by_four import picture as four_by_four

from ... import third_game  # noqa: F401
from ...helpers import run_python
from ...reference import GAMES


def picture(name, moves):
    env = BoardGameEnv(name, render_mode="rgb_array")
    env.reset()
    for action in env.game.parse_moves(moves):
        env.step(action)
    return env.render()


def cells_showing(image, module, colour, shape):
    """The (row, column) of the cells in which a fair number of pixels have this colour."""
    rows, columns = shape
    size = module.CELL_SIZE
    board = image[module.BOARD_TOP :, module.BOARD_LEFT :][: rows * size, : columns * size]
    matches = (board == ImageColor.getrgb(colour)).all(axis=-1)
    counts = matches.reshape(rows, size, columns, size).sum(axis=(1, 3))
    return {tuple(cell) for cell in np.argwhere(counts > 300).tolist()}


@pytest.mark.parametrize("name", [*GAMES, "race"])
def test_each_move_changes_a_picture_of_constant_size(name):
    env = BoardGameEnv(name, render_mode="rgb_array")
    env.reset()
    first = env.render()
    env.step(0)
    assert (env.render().shape, first.dtype, first.shape[2]) == (first.shape, np.uint8, 3)
    assert (env.render() != first).any()
    assert np.array_equal(pickle.loads(pickle.dumps(env)).render(), env.render())


def test_connect_four_marks_the_last_move_and_the_winning_line():
    image = picture("connect_four", "1122443")
    assert cells_showing(image, connect_four, connect_four.WHITE, (6, 7)) == {
        (5, c) for c in range(4)
    }
    assert cells_showing(image, connect_four, connect_four.INK, (6, 7)) == {(5, 2)}
    yellow = cells_showing(image, connect_four, connect_four.PIECES[1].colour, (6, 7))
    assert yellow == {(4, 0), (4, 1), (4, 3)}


def test_four_by_four_marks_only_the_group_just_scored():
    image = picture("four_by_four", "Ra1 Gb1 Ba2 Yb2 Rc2 Gd2 Be2 Yb2")
    scored = {(1, column) for column in range(1, 5)}
    assert cells_showing(image, four_by_four, four_by_four.SCORED_CELL, (8, 8)) == scored
    assert cells_showing(image, four_by_four, four_by_four.INK, (8, 8)) == {(1, 1)}
    face_down = cells_showing(image, four_by_four, four_by_four.PAWN_BACK, (8, 8))
    assert face_down == scored | {(0, 0), (0, 1), (1, 0)}


def test_gymnasium_shows_the_same_picture():
    env = gymnasium.make("fourfold/FourByFour-v0", render_mode="rgb_array", seat=1)
    env.reset(seed=0)
    assert np.array_equal(env.render(), picture("four_by_four", env.moves))
    envs = gymnasium.make_vec("fourfold/FourByFour-v0", 2, render_mode="rgb_array", seat=1)
    envs.reset(seed=0)
    assert [np.array_equal(frame, env.render()) for frame in envs.render()] == [True, False]


def test_a_window_shows_each_move(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    import pygame

    env = BoardGameEnv("connect_four", render_mode="human")
    env.reset()
    env.step(3)
    shown = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    assert np.array_equal(shown, picture("connect_four", "4"))
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    env.step(3)
    env.step(3)
    assert not pygame.display.get_init()
    env.close()


def test_without_a_display_it_warns_once_and_goes_on():
    script = (
        "from fourfold.envs import connect_four_v0; env = connect_four_v0.env(render_mode='human');"
        "env.reset(); env.step(3); env.close(); print(env.moves)"
    )
    done = run_python("-W", "always::UserWarning", "-c", script, SDL_VIDEODRIVER="no such driver")
    assert (done.stdout, done.stderr.count("there is no display")) == ("4\n", 1)
