"""The single and the vector environment."""

import copy
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ...core.checks import check_choice, check_indices, check_integer, check_seed
from ...envs.game import Game
from ...envs.interfaces.conventions import ResetNeededError, board_space
from ...envs.interfaces.rendering import RENDER_METADATA, Renderer
from ...envs.interfaces.starts import Starts
from ...envs.registry import configure_game
from .seats import SeatBatch

Info = dict[str, Any]


class _OneSeat:
    """What the single and the vector environment share.

    Args:
        game: A game or its name.
        opponent: An agent or its name; or a list or a dict of odds, from which each game draws one.
        mixed: Whether each of the other seats draws its own.
        seat: The learner's: a seat number, or "random" for a new draw in each game.
        partner: Like `opponent`, for the learner's own side. By default the opponent plays it.
        first_player: A seat number, or "random".
        reward: "outcome" pays at the end; "points" pays each change in the seat's total.
        render_mode: None, "ansi", "rgb_array" or "human".
        options: The game's own, such as `mode`.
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
        self.game = game = configure_game(game, options, _OneSeat)
        self._renderer = Renderer(game, render_mode)
        self.render_mode = self._renderer.mode
        starts = Starts.of(game, first_player)
        self._seats = SeatBatch(starts, num_envs, reward, seat, partner)
        self._started = False
        self.set_opponent(opponent, mixed)

    def __copy__(self) -> Self:
        return copy.deepcopy(self)  # A copy must not share games in progress with its original.

    def set_opponent(self, opponent: Any, mixed: bool | None = None) -> None:
        """Choose the opponent, and if given `mixed`, for the games that start from now on."""
        self._seats.set_opponent(opponent, self._seats.mixed if mixed is None else mixed)
        self._opponent = opponent

    @property
    def opponent(self) -> Any:
        """To assign to it is to call `set_opponent`."""
        return self._opponent

    @opponent.setter
    def opponent(self, opponent: Any) -> None:
        self.set_opponent(opponent)

    def _repr_png_(self) -> bytes | None:
        return self._seats.positions._repr_png_() if self._started else None

    def _starts_for(self, options: Info | None) -> Starts:
        """Check the options of `reset`, and return the positions that its games start from."""
        if options is None:
            return self._seats.starts
        if not isinstance(options, dict):
            raise ValueError(f"options must be a dict, not {options!r}")
        for key in options:
            if key not in self._reset_options:
                raise ValueError(
                    f"reset() has no option {key!r}: it takes only "
                    f"{' and '.join(map(repr, self._reset_options))}. Give a position as its "
                    "moves, and choose seats and opponents when you make the environment"
                )
        return self._seats.starts.after({"moves": options.get("moves")})

    def _require_reset(self, method: str) -> None:
        if not self._started:
            raise ResetNeededError(f"call reset() before {method}()")

    def _show(self) -> None:
        if self.render_mode == "human":
            self._renderer.render(*self._seats.story(0))


class GymEnv(_OneSeat, gymnasium.Env[np.ndarray, Any]):
    """A step is the learner's move and all others up to its next turn. A masked move forfeits."""

    metadata = RENDER_METADATA

    def __init__(self, game: Game | str, **options: Any) -> None:
        _OneSeat.__init__(self, game, 1, **options)
        self.observation_space = board_space(self.game)
        self.action_space = spaces.Discrete(self.game.actions)
        self._playing = False

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[np.ndarray, Info]:
        """Start a game, after the written moves in `options["moves"]` if there are any."""
        seats, only = self._seats, np.arange(1)
        starts, seed = self._starts_for(options), check_seed(seed)
        gymnasium.Env.reset(self, seed=seed)
        if seed is None and not self._started:
            seed = int(self.np_random.integers(2**63))
        with seats.all_or_nothing():
            if seed is not None:
                seats.seed(only, np.array([seed], np.uint64))
            seats.restart(only, starts, reset_agents=True)
        self._started = self._playing = True
        self._show()
        return seats.observations()[0], self._info()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, Info]:
        """Make the learner's move, and the others' up to its next turn."""
        self._require_reset("step")
        if not self._playing:
            raise ResetNeededError("the game is over: call reset() before step()")
        seats, action = self._seats, check_integer("action", action, 0, self.game.actions - 1)
        with seats.all_or_nothing(is_step=True):
            reward = float(seats.step(np.array([action]))[0])
        self._playing = not seats.over[0]
        self._show()
        return seats.observations()[0], reward, not self._playing, False, self._info()

    def action_masks(self) -> np.ndarray:
        """`bool` (actions,): the learner's legal moves."""
        self._require_reset("action_masks")
        return self._seats.masks()[0] != 0

    @property
    def moves(self) -> str:
        """The game so far, in the written notation."""
        return self.game.format_moves(self._seats.story(0)[1])

    def render(self) -> Any:
        """The position, as `render_mode` says."""
        self._require_reset("render")
        return self._renderer.render(*self._seats.story(0))

    def close(self) -> None:
        """Close any window."""
        self._renderer.close()

    def _info(self) -> Info:
        return {key: array[0] for key, array in self._seats.infos().items()}


def _autoreset_mode(given: Any) -> AutoresetMode:
    modes = {each.name.lower().replace("_", ""): each for each in AutoresetMode}
    name = given.name if isinstance(given, AutoresetMode) else given
    return modes[check_choice("autoreset_mode", str(name).replace("_", "").replace("-", ""), modes)]


class GymVectorEnv(_OneSeat, VectorEnv[np.ndarray, np.ndarray, np.ndarray]):
    """Many `GymEnv`s on one batch.

    Args:
        autoreset_mode: One of Gymnasium's three. By default, as there, a finished game restarts in
            the next step, whose action is ignored.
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
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        _OneSeat.__init__(self, game, num_envs, **options)
        self.num_envs = count = self._seats.count
        self.single_observation_space = board_space(self.game)
        self.single_action_space = spaces.Discrete(self.game.actions)
        self.observation_space = batch_space(self.single_observation_space, count)
        self.action_space = batch_space(self.single_action_space, count)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        """Start all games, or those in `options["reset_mask"]`, after `options["moves"]`.

        `seed` is a list, or a number to which each game adds its index.
        """
        seats = self._seats
        starts, games = self._starts_for(options), self._games_to_reset(options or {})
        seeds = self._seeds(seed)
        seeded = [game for game in games.tolist() if seeds[game] is not None]
        with seats.all_or_nothing():
            if not self._started:
                seats.seed(games, self.np_random.integers(2**63, size=len(games), dtype=np.uint64))
            seats.seed(np.array(seeded, np.int64), np.array([seeds[i] for i in seeded], np.uint64))
            seats.restart(games, starts, reset_agents=len(games) == self.num_envs)
        self._started = True
        self._show()
        return seats.observations(), self._infos()

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        """Make the learner's move in each game, and the others' up to its next turn."""
        self._require_reset("step")
        seats, endings = self._seats, {}
        actions = check_indices("action", actions, self.num_envs, self.game.actions)
        mode, waiting = self.autoreset_mode, np.flatnonzero(seats.over)
        if len(waiting) and mode == AutoresetMode.DISABLED:
            raise ResetNeededError(f"game {waiting[0]} is over: reset it by options['reset_mask']")
        with seats.all_or_nothing(is_step=True):
            rewards = seats.step(actions)
            if len(waiting):
                seats.restart(waiting, seats.starts, reset_agents=self.num_envs == 1)
            terminated = seats.over
            if mode == AutoresetMode.SAME_STEP and len(ended := np.flatnonzero(terminated)):
                finals = np.empty(self.num_envs, object)  # It starts as None.
                finals[ended] = np.fromiter(seats.observations(ended), object, len(ended))
                final_info = self._with_flags(seats.infos(of_endings=True), terminated)
                endings = self._with_flags(
                    {"final_obs": finals, "final_info": final_info}, terminated
                )
                self._show()
                seats.restart(ended, seats.starts, reset_agents=self.num_envs == 1)
        self._show()
        infos = self._infos() | endings
        return seats.observations(), rewards, terminated, np.zeros_like(terminated), infos

    def action_masks(self) -> np.ndarray:
        """`bool` (num_envs, actions): the learner's legal moves. A finished game allows any."""
        self._require_reset("action_masks")
        return (self._seats.masks() != 0) | self._seats.over[:, None]

    def render(self) -> Any:
        """A frame for each game. A window shows only the first."""
        self._require_reset("render")
        if self.render_mode in (None, "human"):
            return self._renderer.render(*self._seats.story(0))
        return tuple(self._renderer.render(*self._seats.story(i)) for i in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        """Gymnasium's `close` calls this."""
        self._renderer.close()

    def _infos(self) -> Info:
        infos = self._seats.infos()
        infos["action_mask"][self._seats.over] = 1  # It still takes an action, which must be drawn.
        return self._with_flags(infos, np.ones(self.num_envs, bool))

    @staticmethod
    def _with_flags(infos: Info, present: np.ndarray) -> Info:
        """Gymnasium pairs each key with one that says which games it holds for."""
        return infos | {f"_{key}": present.copy() for key in infos}

    def _games_to_reset(self, options: Info) -> np.ndarray:
        if "reset_mask" not in options:
            return np.arange(self.num_envs)
        mask = np.asarray(options["reset_mask"])
        if mask.dtype != np.bool_ or mask.shape != (self.num_envs,):
            raise ValueError(f"reset_mask must hold {self.num_envs} booleans")
        if not self._started and not mask.all():
            raise ResetNeededError("the first reset() must start every game")
        return np.flatnonzero(mask)

    def _seeds(self, seed: Any) -> list[int | None]:
        if np.ndim(seed) == 0:
            first = check_seed(seed)
            VectorEnv.reset(self, seed=first)
            return [None if first is None else (first + i) % 2**64 for i in range(self.num_envs)]
        if len(seed) != self.num_envs:
            raise ValueError(f"expected one seed, or {self.num_envs} of them, not {len(seed)}")
        return [check_seed(each) for each in seed]
