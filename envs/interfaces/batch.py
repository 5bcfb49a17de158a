"""Many games at once, with every seat played by the caller."""

import itertools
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
from .conventions import NeedsReset, pays_points
from .starts import Starts, unknown_options

MAX_THREADS = 256
MIN_SHARD_SIZE = 2048  # For fewer games than this, waking a thread costs more than it saves.

# The purposes of each game's two random states.
_FOR_STARTS = 0
_FOR_MOVES = 1


class BatchEnv(NeedsReset):
    """Many games that step together, with every seat played by the caller.

    A finished game restarts in the same step. Each game has its own random state.

    Args:
        game: A game or its name.
        num_envs: The number of games.
        seed: The seed for `sample_actions`, and for who moves first.
        first_player: A seat number, or "random".
        reward: "outcome" pays at the end; "points" pays each change in a seat's total.
        copy: If False, each step overwrites the arrays of the one before.
        threads: How many threads may share a large batch. The games do not depend on it.
        options: The game's own options, such as `mode`.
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
        self.game = configure_game(game, options, BatchEnv)
        self.num_envs = check_integer("num_envs", num_envs, 1, 2**63 - 1)
        self.starts = Starts.of(self.game, first_player)
        self._pays_points = pays_points(self.game, reward)
        self._copy = check_flag("copy", copy)

        threads = check_integer("threads", threads, 1, MAX_THREADS)
        self._shards = _split_into_shards(self.num_envs, threads)
        self._pool = ThreadPool(len(self._shards))

        require_memory(f"num_envs={self.num_envs:,}", self.num_envs * self._bytes_per_game())
        self._observations = Recycler(self.num_envs, self.game.observation_high.size)
        self._masks = Recycler(self.num_envs, self.game.actions)
        self._games = self._allocate_games(self.num_envs, seed)
        self._reused_step: Step | None = None

    def __copy__(self) -> "BatchEnv":
        return deepcopy(self)  # A copy must not share games in progress with its original.

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Step:
        """Start all games, after the written moves in `options["moves"]` if there are any.

        The games that follow these start from the empty board. Any other option is refused.
        """
        starts = self.starts.after(options)
        if errors := unknown_options(options or {}):
            raise errors[0]
        if seed is not None:
            self._games = self._allocate_games(self.num_envs, seed)
        self._started = True

        step = self._next_step()
        step.rewards[:] = 0
        step.terminated[:] = False
        self._on_each_shard(kernels.start, self.game.rules, self._games, starts.states, step)
        return self._for_the_caller(step)

    def step(self, actions: Any) -> Step:
        """Make one move in every game. If any is illegal, raise `ValueError` and make none."""
        self._require_reset("step")
        rules = self.game.rules
        games = self._games
        actions = check_indices("action", actions, self.num_envs, rules.actions)
        for index in self._on_each_shard(kernels.find_illegal, games, actions):
            if index != ALL_LEGAL:
                reason = why_illegal(self.game, games.states[index], int(actions[index]))
                raise ValueError(f"illegal move at index {index}: {reason}")

        step = self._next_step()
        starts = self.starts.states
        self._on_each_shard(kernels.advance, rules, games, actions, self._pays_points, starts, step)
        return self._for_the_caller(step)

    def sample_actions(self) -> np.ndarray:
        """Return a uniformly drawn legal move for each game, as `int64` (games,)."""
        self._require_reset("sample_actions")
        actions = np.empty(self.num_envs, np.int64)
        self._on_each_shard(kernels.sample, self._games, actions)
        return actions

    def positions(self) -> Positions:
        """Return a copy of the games in progress."""
        self._require_reset("positions")
        return Positions(self.game, self._games.states.copy())

    def final_positions(self) -> Positions:
        """Return where the last step's moves led, before any finished game was restarted."""
        positions = self.positions()
        restarted = self._games.restarted
        positions.states[restarted] = self._games.final_states[restarted]
        return positions

    def final_observation(self, seats: np.ndarray | int | None = None) -> np.ndarray:
        """Return `final_positions` as `seats` see them: by default, whoever would move next."""
        return self.final_positions().observations(seats)

    def close(self) -> None:
        """Stop the threads. They start again if they are needed."""
        self._pool.close()

    def _repr_png_(self) -> bytes | None:
        return self.positions()._repr_png_() if self._started else None

    def _on_each_shard(self, kernel: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Return `kernel(*arguments, first, end)` for each shard, run on a thread for each."""
        return self._pool.map(lambda shard: kernel(*arguments, *shard), self._shards)

    def _bytes_per_game(self) -> int:
        game = self.game
        kept = sum(array.nbytes for array in self._allocate_games(1, seed=0))
        player_rewards_and_flag = 8 + 4 * game.seats + 1
        one_step = game.observation_high.size + game.actions + player_rewards_and_flag
        return kept + 2 * one_step  # A caller still holds one step while the next is made.

    def _allocate_games(self, count: int, seed: int | None) -> Games:
        return Games(
            states=np.zeros((count, self.game.state_size), np.int64),
            legal_moves=np.zeros((count, move_words(self.game.rules)), np.int64),
            restarted=np.zeros(count, np.bool_),
            final_states=np.zeros((count, self.game.state_size), np.int64),
            start_streams=make_streams(seed, count, _FOR_STARTS),
            move_streams=make_streams(seed, count, _FOR_MOVES),
        )

    def _next_step(self) -> Step:
        """Return the arrays for the next step to be written to, with flattened observations."""
        if self._reused_step is not None:
            return self._reused_step
        step = Step(
            observation=self._observations.take(),
            action_mask=self._masks.take(),
            player=np.empty(self.num_envs, np.int64),
            rewards=np.empty((self.num_envs, self.game.seats), np.float32),
            terminated=np.empty(self.num_envs, np.bool_),
        )
        if not self._copy:
            self._reused_step = step
        return step

    def _for_the_caller(self, step: Step) -> Step:
        """Return views, so that reshaping one in place cannot reshape what a kernel writes to."""
        return Step(
            observation=step.observation.reshape(self.num_envs, *self.game.observation_shape),
            action_mask=step.action_mask.view(),
            player=step.player.view(),
            rewards=step.rewards.view(),
            terminated=step.terminated.view(),
        )


def _split_into_shards(games: int, threads: int) -> list[tuple[int, int]]:
    """Return the first game and the end of each thread's part of a batch."""
    shards = max(1, min(threads, games // MIN_SHARD_SIZE))
    boundaries = [games * shard // shards for shard in range(shards + 1)]
    return list(itertools.pairwise(boundaries))
