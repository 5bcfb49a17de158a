"""Many games at once, with every seat played by the caller."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np

from ...core.checks import check_flag, check_indices, check_integer
from ...core.memory import Recycler, require_memory
from ...core.threads import ThreadPool
from ..game import Game
from ..kernels.moves import move_words
from ..kernels.randomness import make_streams
from ..positions import Positions, why_illegal
from ..registry import configure_game
from . import batch_kernels as kernels
from .batch_kernels import ALL_LEGAL, Games, Step
from .conventions import ResetNeededError, pays_points
from .starts import Starts, unused_option

MAX_THREADS = 256
SMALLEST_SHARE = 2048  # For fewer games than this, waking a thread costs more than it saves.

_STARTS, _MOVES = range(2)  # Purposes of the random streams.


class BatchEnv:
    """A finished game restarts in the same step. Each game has its own random state.

    Args:
        game: A game or its name.
        first_player: A seat number, or "random".
        reward: "outcome" pays at the end; "points" pays each change in a seat's total.
        copy: If False, each step overwrites the arrays of the one before.
        threads: How many may share a large batch. The games do not depend on it.
        options: The game's own, such as `mode`.
    """

    def __init__(
        self,
        game: Game | str,
        num_envs: int,
        seed: int | None = None,
        *,
        first_player: int | str = 0,
        reward: str = "outcome",
        copy: bool = True,
        threads: int = 1,
        **options: Any,
    ) -> None:
        self.game = game = configure_game(game, options, BatchEnv)
        self.num_envs = count = check_integer("num_envs", num_envs, 1, 2**63 - 1)
        self.starts = Starts.of(game, first_player)
        self._pays_points = pays_points(game, reward)
        self._copy = check_flag("copy", copy)
        threads = check_integer("threads", threads, 1, MAX_THREADS)
        self._pool = ThreadPool(shares := max(1, min(threads, count // SMALLEST_SHARE)))
        self._shares = [(count * at // shares, count * (at + 1) // shares) for at in range(shares)]
        # A caller still holds one step while the next is made.
        one_game = sum(array.nbytes for array in self._allocate_games(1, seed))
        one_step = game.observation_high.size + game.actions + 4 * game.seats + 9
        require_memory(f"num_envs={count:,}", count * (one_game + 2 * one_step))
        self._observations = Recycler(count, game.observation_high.size)
        self._masks = Recycler(count, game.actions)
        self._games = self._allocate_games(count, seed)
        self._reused: Step | None = None
        self._started = False

    def __copy__(self) -> "BatchEnv":
        return deepcopy(self)  # A copy must not share games in progress with its original.

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Step:
        """Start all games, after the written moves in `options["moves"]` if there are any.

        Games that follow these start from the beginning.
        """
        starts = self.starts.after(options)
        if error := unused_option(options):
            raise error
        if seed is not None:
            self._games = self._allocate_games(self.num_envs, seed)
        self._started = True
        step = self._next_step()
        step.rewards[:] = step.terminated[:] = 0
        self._in_shares(kernels.start, self.game.rules, self._games, starts.states, step)
        return self._shaped(step)

    def step(self, actions: Any) -> Step:
        """Make one move in every game. If any is illegal, raise `ValueError` and make none."""
        self._require_reset("step")
        rules, games = self.game.rules, self._games
        actions = check_indices("action", actions, self.num_envs, rules.actions)
        for index in self._in_shares(kernels.find_illegal, rules, games, actions):
            if index != ALL_LEGAL:
                reason = why_illegal(self.game, games.states[index], int(actions[index]))
                raise ValueError(f"illegal move at index {index}: {reason}")
        step, starts = self._next_step(), self.starts.states
        self._in_shares(kernels.advance, rules, games, actions, self._pays_points, starts, step)
        return self._shaped(step)

    def sample_actions(self) -> np.ndarray:
        """`int64` (games,): a uniformly drawn legal move for each game."""
        self._require_reset("sample_actions")
        actions = np.empty(self.num_envs, np.int64)
        self._in_shares(kernels.sample, self.game.rules, self._games, actions)
        return actions

    def positions(self) -> Positions:
        """A copy of the games in progress."""
        self._require_reset("positions")
        return Positions(self.game, self._games.states.copy())

    def final_positions(self) -> Positions:
        """Where the last step's moves led, before any finished game was restarted."""
        positions, ended = self.positions(), self._games.restarted
        positions.states[ended] = self._games.finals[ended]
        return positions

    def final_observation(self, seats: np.ndarray | int | None = None) -> np.ndarray:
        """`final_positions` as `seats` see them: by default, the seat whose turn would be next."""
        return self.final_positions().observations(seats)

    def close(self) -> None:
        """Stop the threads. They start again if they are needed."""
        self._pool.close()

    def _repr_png_(self) -> bytes | None:
        return self.positions()._repr_png_() if self._started else None

    def _in_shares(self, kernel: Callable[..., Any], *arguments: Any) -> list[Any]:
        """`kernel(*arguments, first, end)` for each thread's games."""
        return self._pool.map(lambda share: kernel(*arguments, *share), self._shares)

    def _allocate_games(self, count: int, seed: int | None) -> Games:
        return Games(
            states=np.zeros((count, self.game.state_size), np.int64),
            legal=np.zeros((count, move_words(self.game.rules)), np.int64),
            restarted=np.zeros(count, np.bool_),
            finals=np.zeros((count, self.game.state_size), np.int64),
            start_streams=make_streams(seed, count, _STARTS),
            move_streams=make_streams(seed, count, _MOVES),
        )

    def _allocate_step(self) -> Step:
        count = self.num_envs
        return Step(
            observation=self._observations.take(),
            action_mask=self._masks.take(),
            player=np.empty(count, np.int64),
            rewards=np.empty((count, self.game.seats), np.float32),
            terminated=np.empty(count, np.bool_),
        )

    def _next_step(self) -> Step:
        step = self._reused or self._allocate_step()
        self._reused = None if self._copy else step
        return step

    def _shaped(self, step: Step) -> Step:
        # Views, so that a caller who reshapes one in place cannot reshape what a kernel writes to.
        observation = step.observation.reshape(self.num_envs, *self.game.observation_shape)
        return Step(observation, *(array.view() for array in step[1:]))

    def _require_reset(self, method: str) -> None:
        if not self._started:
            raise ResetNeededError(f"call reset() before {method}()")
