"""Showing a game as text, as a picture or in a window."""

import os
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.checks import check_choice
from ..canvas import Scene, as_png
from ..game import Game
from ..positions import describe_turn, replay_game

RENDER_METADATA: dict[str, Any] = {"render_modes": ["human", "ansi", "rgb_array"], "render_fps": 2}


def scene_after(
    game: Game, first_player: int, moves: Sequence[int], forfeited: bool = False
) -> Scene:
    """Return the scene after some moves. With `forfeited`, the seat to move has forfeited."""
    last_two = replay_game(game, moves, first_player, since=max(0, len(moves) - 1))
    position = last_two[-1]
    if forfeited:
        status = f"{game.seat_name(position.players[0])} forfeits"
    else:
        status = describe_turn(position)
    last_move = moves[-1] if moves else None
    return Scene(position.states[0], before=last_two.states[0], last_move=last_move, status=status)


class Renderer:
    """An environment's way to show a game, in one render mode. A copy opens its own window."""

    def __init__(self, game: Game, mode: str | None) -> None:
        if mode is not None:
            mode = check_choice("render_mode", mode, RENDER_METADATA["render_modes"])
        self.game = game
        self.mode = mode
        self._window: _Window | None = None

    def __reduce__(self) -> Any:
        return Renderer, (self.game, self.mode)

    def render(self, first_player: int, moves: Sequence[int], forfeited: bool) -> Any:
        """Return the game after some moves as text or as a picture, or show it in the window."""
        if self.mode is None:
            warnings.warn("render() does nothing without a render_mode", stacklevel=3)
            return None
        scene = scene_after(self.game, first_player, moves, forfeited)
        if self.mode == "ansi":
            return f"{self.game.draw_text(scene.state)}\n{scene.status}"
        if self.mode == "rgb_array":
            return self.game.draw_picture(scene)

        if self._window is None:
            self._window = _Window(title=self.game.name)
        if self._window.is_open:
            self._window.show(self.game.draw_picture(scene))
        return None

    def png(self, first_player: int, moves: Sequence[int], forfeited: bool) -> bytes | None:
        """Return the game after some moves as a PNG for a notebook, whatever the mode."""
        scene = scene_after(self.game, first_player, moves, forfeited)
        return as_png([self.game.draw_picture(scene)])

    def close(self) -> None:
        """Close the window, if there is one."""
        if self._window is not None:
            self._window.close()
        self._window = None


class _Window:
    """A pygame window, which warns if it cannot open. If the user closes it, it stays closed."""

    def __init__(self, title: str) -> None:
        self.is_open = False
        try:
            self._pygame = _open_display()
        except RuntimeError as problem:
            warnings.warn(f"human rendering shows nothing: {problem}", stacklevel=4)
            return
        self._pygame.display.set_caption(title)
        self._clock = self._pygame.time.Clock()
        self.is_open = True

    def show(self, picture: np.ndarray) -> None:
        """Show a picture (height, width, 3), and wait for the next frame."""
        pygame = self._pygame
        if not pygame.display.get_init() or pygame.event.get(pygame.QUIT):
            self.close()
            return
        pygame.event.clear()

        surface = pygame.surfarray.make_surface(picture.swapaxes(0, 1))
        screen = pygame.display.get_surface()
        if screen is None or screen.get_size() != surface.get_size():
            screen = pygame.display.set_mode(surface.get_size())
        screen.blit(surface, (0, 0))
        pygame.display.flip()
        self._clock.tick(RENDER_METADATA["render_fps"])

    def close(self) -> None:
        if self.is_open:
            self._pygame.display.quit()
        self.is_open = False


def _open_display() -> Any:
    """Return `pygame` with its display ready, or raise a `RuntimeError` that says why not."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    try:
        import pygame
    except ImportError:
        raise RuntimeError("it needs pygame-ce, which Fourfold's `window` extra installs") from None

    try:
        pygame.display.init()
        pygame.display.set_mode((1, 1))  # On Windows, only this finds that there is no display.
    except RuntimeError as error:
        pygame.display.quit()
        raise RuntimeError(f"there is no display ({error})") from None

    # Without a display, SDL falls back to a driver that shows nothing.
    shows_nothing = pygame.display.get_driver() in ("offscreen", "dummy")
    if shows_nothing and not os.environ.get("SDL_VIDEODRIVER"):
        raise RuntimeError("there is no display")
    return pygame
