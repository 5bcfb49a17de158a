"""The Gymnasium environments, single and vector."""

import copy
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ...core.checks import check_choice, check_indices, check_integer, check_seed
from ...envs.game import Game
from ...envs.interfaces.conventions import NeedsReset, ResetNeededError, board_space
from ...envs.interfaces.rendering import RENDER_METADATA, Renderer
from ...envs.interfaces.starts import Starts
from ...envs.registry import configure_game
from .seats import SeatBatch

Info = dict[str, Any]


class _OneSeat(NeedsReset):
    """The options and methods that the single and the vector environment share.

    Args:
        game: A game or its name.
        opponent: An agent or its name. Given a list of them, a dict of their odds, or a folder of
            networks, each game draws one.
        mixed: Whether each of the other seats draws an opponent, rather than each game.
        seat: The learner's seat number, or "random" for a new draw in each game.
        partner: Like `opponent`, for the learner's own side. By default the opponent plays it.
        first_player: The number of the seat that moves first, or "random".
        reward: "outcome" pays at the end of the game; "points" pays each change in the seat's
            total.
        render_mode: None, "ansi", "rgb_array" or "human".
        options: The options of the game itself, such as `mode`.
    """

    _reset_options: tuple[str, ...] = ("moves",)

    def __init__(
        self,
        game: Game | str,
        num_envs: int,
        *,
        opponent: Any = "random",
        mixed: bool = False,
        seat: int | str = 0,
        partner: Any = None,
        first_player: int | str = 0,
        reward: str = "outcome",
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.game = configure_game(game, options, _OneSeat)
        self._renderer = Renderer(self.game, render_mode)
        self.render_mode = self._renderer.mode

        starts = Starts.of(self.game, first_player)
        self._seats = SeatBatch(starts, count=num_envs, reward=reward, seat=seat, partner=partner)
        self._seats.others.set_opponent(opponent, mixed)
        self._opponent = opponent

    def __copy__(self) -> Self:
        return copy.deepcopy(self)  # A copy must not share games in progress with its original.

    def set_opponent(self, opponent: Any, mixed: bool | None = None) -> None:
        """Choose the opponent, and `mixed` if it is given, for the games that start from now on."""
        others = self._seats.others
        others.set_opponent(opponent, others.odds.mixed if mixed is None else mixed)
        self._opponent = opponent

    @property
    def opponent(self) -> Any:
        """The opponent as it was last given. Assigning to it calls `set_opponent`."""
        return self._opponent

    @opponent.setter
    def opponent(self, opponent: Any) -> None:
        self.set_opponent(opponent)

    def _repr_png_(self) -> bytes | None:
        """Return the picture that a notebook shows."""
        return self._seats.positions._repr_png_() if self._started else None

    def _starts_for(self, options: Info | None) -> Starts:
        """Check the options of `reset`, and return the positions that its games start from."""
        starts = self._seats.starts.after(options)
        for key in options or {}:
            if key not in self._reset_options:
                valid = " and ".join(map(repr, self._reset_options))
                raise ValueError(
                    f"reset() has no option {key!r}: it takes only {valid}. Give a position as "
                    "its moves, and choose seats and opponents when you make the environment"
                )
        return starts

    def _render_game(self, game: int) -> Any:
        history = self._seats.history(game)
        return self._renderer.render(history.first_player, history.moves, history.forfeited)

    def _update_window(self) -> None:
        if self.render_mode == "human":
            self._render_game(0)


class GymEnv(_OneSeat, gymnasium.Env[np.ndarray, Any]):
    """A Gymnasium environment in which you play one seat, and agents play the others.

    A step is your move, and all other moves up to your next turn. An illegal move forfeits.
    """

    metadata = RENDER_METADATA

    def __init__(self, game: Game | str, **options: Any) -> None:
        _OneSeat.__init__(self, game, 1, **options)
        self.observation_space = board_space(self.game)
        self.action_space = spaces.Discrete(self.game.actions)
        self._terminated = False

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[np.ndarray, Info]:
        """Start a game, after the written moves in `options["moves"]` if there are any."""
        starts = self._starts_for(options)
        seed = check_seed(seed)
        gymnasium.Env.reset(self, seed=seed)
        if seed is None and not self._started:
            seed = int(self.np_random.integers(2**63))

        games = np.arange(1)
        with self._seats.all_or_nothing():
            if seed is not None:
                self._seats.seed(games, np.array([seed], np.uint64))
            self._seats.restart(games, starts, is_whole_batch=True)

        self._started = True
        self._terminated = False
        self._update_window()
        return self._seats.observations()[0], self._info()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, Info]:
        """Make the learner's move, and the other seats' moves up to its next turn."""
        self._require_reset("step")
        if self._terminated:
            raise ResetNeededError("the game is over: call reset() before step()")
        action = check_integer("action", action, 0, self.game.actions - 1)

        with self._seats.all_or_nothing(is_step=True):
            reward = float(self._seats.step(np.array([action]))[0])

        self._terminated = bool(self._seats.over[0])
        self._update_window()
        return self._seats.observations()[0], reward, self._terminated, False, self._info()

    def action_masks(self) -> np.ndarray:
        """Return the learner's legal moves, as `bool` of shape (actions,)."""
        self._require_reset("action_masks")
        return self._seats.masks()[0] != 0

    @property
    def moves(self) -> str:
        """The moves of the game so far, in the written notation."""
        return self.game.format_moves(self._seats.history(0).moves)

    def render(self) -> Any:
        """Render the position as text, as a picture or in a window, as `render_mode` says."""
        self._require_reset("render")
        return self._render_game(0)

    def close(self) -> None:
        """Close the window, if there is one."""
        self._renderer.close()

    def _info(self) -> Info:
        return {key: array[0] for key, array in self._seats.infos().items()}


class GymVectorEnv(_OneSeat, VectorEnv[np.ndarray, np.ndarray, np.ndarray]):
    """A Gymnasium vector environment that plays the games of many `GymEnv`s in one batch.

    Args:
        autoreset_mode: One of Gymnasium's three modes. By default, as in Gymnasium, a finished
            game restarts in the next step, whose action is ignored.
    """

    metadata = RENDER_METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}
    _reset_options = ("moves", "reset_mask")

    def __init__(
        self,
        game: Game | str,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        self.autoreset_mode = _parse_autoreset_mode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        _OneSeat.__init__(self, game, num_envs, **options)

        self.num_envs = self._seats.count
        self.single_observation_space = board_space(self.game)
        self.single_action_space = spaces.Discrete(self.game.actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        """Start all games, or those that `options["reset_mask"]` picks.

        Args:
            seed: A list with a seed for each game, or one seed to which each game adds its index.
            options: Besides `reset_mask`, it may have `moves`, the written moves to start after.
        """
        starts = self._starts_for(options)
        games = self._games_to_reset(options or {})
        seeds = self._seed_for_each_game(seed)
        seeded_games = [game for game in games.tolist() if seeds[game] is not None]
        given_seeds = [seeds[game] for game in seeded_games]

        with self._seats.all_or_nothing():
            if not self._started:
                drawn_seeds = self.np_random.integers(2**63, size=len(games), dtype=np.uint64)
                self._seats.seed(games, drawn_seeds)
            self._seats.seed(np.array(seeded_games, np.int64), np.array(given_seeds, np.uint64))
            self._seats.restart(games, starts, is_whole_batch=len(games) == self.num_envs)

        self._started = True
        self._update_window()
        return self._seats.observations(), self._infos()

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        """Make the learner's move in each game, and the other seats' moves up to its next turn."""
        self._require_reset("step")
        actions = check_indices("action", actions, self.num_envs, self.game.actions)
        seats = self._seats
        ended_before = np.flatnonzero(seats.over)
        if len(ended_before) and self.autoreset_mode == AutoresetMode.DISABLED:
            raise ResetNeededError(
                f"game {ended_before[0]} is over: reset it with options['reset_mask']"
            )

        final_infos = {}
        with seats.all_or_nothing(is_step=True):
            rewards = seats.step(actions)
            if len(ended_before):
                self._autoreset(ended_before)

            terminated = seats.over
            if self.autoreset_mode == AutoresetMode.SAME_STEP and terminated.any():
                final_infos = self._final_infos(terminated)
                self._update_window()
                self._autoreset(np.flatnonzero(terminated))

        self._update_window()
        truncated = np.zeros_like(terminated)
        infos = self._infos() | final_infos
        return seats.observations(), rewards, terminated, truncated, infos

    def action_masks(self) -> np.ndarray:
        """Return the learner's legal moves, as `bool` of shape (num_envs, actions).

        A finished game allows every action, since its next step ignores the action.
        """
        self._require_reset("action_masks")
        return (self._seats.masks() != 0) | self._seats.over[:, None]

    def render(self) -> Any:
        """Return a frame for each game. In "human" mode, show the first game in a window."""
        self._require_reset("render")
        if self.render_mode in (None, "human"):
            return self._render_game(0)
        return tuple(self._render_game(game) for game in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        """Close the window, if there is one. Gymnasium's `close` calls this."""
        self._renderer.close()

    def _autoreset(self, games: np.ndarray) -> None:
        self._seats.restart(games, self._seats.starts, is_whole_batch=self.num_envs == 1)

    def _infos(self) -> Info:
        infos = self._seats.infos()
        # The caller must still sample an action for a finished game, so its mask cannot be empty.
        infos["action_mask"][self._seats.over] = 1
        return _with_flags(infos, np.ones(self.num_envs, bool))

    def _final_infos(self, terminated: np.ndarray) -> Info:
        """Return `final_obs` and `final_info`, for the games that are about to restart."""
        games = np.flatnonzero(terminated)
        observations = np.empty(self.num_envs, object)  # The other games' entries stay None.
        observations[games] = np.fromiter(self._seats.observations(games), object, len(games))
        infos = _with_flags(self._seats.infos(only_finished=True), terminated)
        return _with_flags({"final_obs": observations, "final_info": infos}, terminated)

    def _games_to_reset(self, options: Info) -> np.ndarray:
        if "reset_mask" not in options:
            return np.arange(self.num_envs)

        mask = np.asarray(options["reset_mask"])
        if mask.dtype != np.bool_ or mask.shape != (self.num_envs,):
            raise ValueError(f"reset_mask must hold {self.num_envs} booleans")
        if not self._started and not mask.all():
            raise ResetNeededError("the first reset() must start every game")
        return np.flatnonzero(mask)

    def _seed_for_each_game(self, seed: Any) -> list[int | None]:
        """Return a seed or None for each game. A single seed also seeds `np_random`."""
        if np.ndim(seed) > 0:
            if len(seed) != self.num_envs:
                raise ValueError(f"expected one seed, or {self.num_envs} of them, not {len(seed)}")
            return [check_seed(game_seed) for game_seed in seed]

        first_seed = check_seed(seed)
        VectorEnv.reset(self, seed=first_seed)
        if first_seed is None:
            return [None] * self.num_envs
        return [(first_seed + game) % 2**64 for game in range(self.num_envs)]


def _parse_autoreset_mode(given: Any) -> AutoresetMode:
    """Return the mode that is given as itself, or spelt as "same_step" or "SameStep"."""
    if isinstance(given, AutoresetMode):
        return given
    modes = {mode.name.lower().replace("_", ""): mode for mode in AutoresetMode}
    spelling = str(given).replace("_", "").replace("-", "")
    return modes[check_choice("autoreset_mode", spelling, modes)]


def _with_flags(infos: Info, present: np.ndarray) -> Info:
    """Add `_key` beside each key, which in Gymnasium says for which games that key holds."""
    return infos | {f"_{key}": present.copy() for key in infos}
