"""Showing a game as text, as a picture or in a window."""

import os
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.checks import check_choice
from ..canvas import Scene, as_png
from ..game import Game
from ..positions import Positions, describe_turn

RENDER_METADATA: dict[str, Any] = {"render_modes": ["human", "ansi", "rgb_array"], "render_fps": 2}


def scene_after(
    game: Game, first_player: int, moves: Sequence[int], forfeited: bool = False
) -> Scene:
    positions = Positions.start(game, 2, first_player)
    positions.replay([moves, moves[:-1]])
    status = describe_turn(positions[:1])
    if forfeited:
        status = f"{game.seat_name(positions.players[0])} forfeits"
    state, before = positions.states
    return Scene(state, before, moves[-1] if moves else None, status)


class Renderer:
    """Renders in one mode. A copy opens a window of its own."""

    def __init__(self, game: Game, mode: str | None) -> None:
        self.game = game
        modes = RENDER_METADATA["render_modes"]
        self.mode = None if mode is None else check_choice("render_mode", mode, modes)
        self._window: _Window | None = None

    def __reduce__(self) -> Any:
        return Renderer, (self.game, self.mode)

    def render(self, first_player: int, moves: Sequence[int], forfeited: bool) -> Any:
        if self.mode is None:
            warnings.warn("render() does nothing without a render_mode", stacklevel=3)
            return None
        scene = scene_after(self.game, first_player, moves, forfeited)
        if self.mode == "ansi":
            return f"{self.game.draw_text(scene.state)}\n{scene.status}"
        if self.mode == "rgb_array":
            return self.game.draw_picture(scene)
        self._window = self._window or _Window(self.game.name)
        if self._window.is_open:
            self._window.show(self.game.draw_picture(scene))
        return None

    def png(self, first_player: int, moves: Sequence[int], forfeited: bool) -> bytes | None:
        scene = scene_after(self.game, first_player, moves, forfeited)
        return as_png([self.game.draw_picture(scene)])

    def close(self) -> None:
        if self._window:
            self._window.close()
        self._window = None


class _Window:
    """Where no window can open, it warns once. Once the user closes it, it stays closed."""

    def __init__(self, title: str) -> None:
        self.is_open = False
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        try:
            import pygame

            pygame.display.init()
            try:
                pygame.display.set_mode((1, 1))  # On Windows, only this finds that there is none.
            except RuntimeError:
                pygame.display.quit()
                raise
        except ImportError:
            problem = "it needs pygame-ce, which Fourfold's `window` extra installs"
        except RuntimeError as error:
            problem = f"there is no display ({error})"
        else:
            # Without a display, SDL falls back to a driver that shows nothing.
            unseen = pygame.display.get_driver() in ("offscreen", "dummy")
            if not unseen or os.environ.get("SDL_VIDEODRIVER"):
                pygame.display.set_caption(title)
                self._pygame, self._clock, self.is_open = pygame, pygame.time.Clock(), True
                return
            problem = "there is no display"
        warnings.warn(f"human rendering shows nothing: {problem}", stacklevel=4)

    def show(self, picture: np.ndarray) -> None:
        pygame, size = self._pygame, picture.shape[1::-1]
        if not pygame.display.get_init() or pygame.event.get(pygame.QUIT):
            self.close()
            return
        pygame.event.clear()
        screen = pygame.display.get_surface()
        if screen is None or screen.get_size() != size:
            screen = pygame.display.set_mode(size)
        screen.blit(pygame.surfarray.make_surface(picture.swapaxes(0, 1)), (0, 0))
        pygame.display.flip()
        self._clock.tick(RENDER_METADATA["render_fps"])

    def close(self) -> None:
        if self.is_open:
            self._pygame.display.quit()
        self.is_open = False
