"""The PettingZoo AEC environment, for any game.

It checks the order of calls and the legality of moves itself, because PettingZoo's wrappers for
that cost more than a whole step.
"""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from ...core.checks import check_flag, check_integer, check_seed
from .. import contract
from ..contract import OVER, PLAYER, Rules
from ..game import Game
from ..jit import entry, inline
from ..kernels.moves import is_legal, write_mask
from ..kernels.outcomes import play_and_pay
from ..positions import why_illegal
from ..registry import configure_game
from .conventions import FORFEIT, NeedsReset, ResetNeededError, board_space, pays_points
from .rendering import RENDER_METADATA, Renderer
from .starts import Starts, unknown_options

Observation = dict[str, np.ndarray]

# The arrays that the kernels work on: the state, the mover's flattened observation, its action
# mask, and what the last move paid each seat.
_Buffers = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]

# What `_step` returns in place of the next seat.
_ILLEGAL = -1
_FINISHED = -2

# The attributes that change in place during a game.
_MUTABLE = (
    "agents",
    "rewards",
    "terminations",
    "truncations",
    "_cumulative_rewards",
    "_infos",
    "_moves",
    "_state",
)


class BoardGameEnv(NeedsReset, AECEnv[str, Observation, Any]):
    """A turn-based game as a PettingZoo AEC environment. Its agents are `player_0` and so on.

    Args:
        game: A game or its name.
        first_player: A seat number, or "random".
        reward: "outcome" pays at the end; "points" pays each change in a seat's total.
        render_mode: None, "ansi", "rgb_array" or "human".
        forfeit: Whether a masked action loses the game, rather than raising `ValueError`.
        options: The game's own options, such as `mode`.
    """

    def __init__(
        self,
        game: Game | str,
        first_player: int | str = 0,
        reward: str = "outcome",
        render_mode: str | None = None,
        forfeit: bool = True,
        **options: Any,
    ) -> None:
        game = configure_game(game, options, BoardGameEnv)
        self.game = game
        self.metadata = {"name": game.env_name, "is_parallelizable": False, **RENDER_METADATA}
        self._renderer = Renderer(game, render_mode)
        self.render_mode = self._renderer.mode
        self._shows_every_move = self.render_mode == "human"

        agents = [f"player_{seat}" for seat in range(game.seats)]
        self.possible_agents = agents
        self.observation_spaces = {agent: _observation_space(game) for agent in agents}
        self.action_spaces = {agent: spaces.Discrete(game.actions) for agent in agents}
        self.state_space = board_space(game)

        self._starts = Starts.of(game, first_player)
        self._pays_points = pays_points(game, reward)
        self._forfeit = check_flag("forfeit", forfeit)
        self._generator = np.random.default_rng()
        self._state = np.zeros(game.state_size, np.int64)
        self._moves: list[int] = []
        self._playing = False
        self._bind_kernels()

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        # Our `last` does not call `observe`, so a subclass with its own gets PettingZoo's.
        if "observe" in vars(cls) and cls.last is BoardGameEnv.last:
            cls.last = AECEnv.last  # pyright: ignore[reportAttributeAccessIssue]

    def _bind_kernels(self) -> None:
        """Set up the kernels and their buffers, which a copy of the environment makes anew."""
        game = self.game
        self._rules = game.rules
        self._action_count = game.actions
        self._has_info = bool(game.info(self._starts.states[0]))

        self._board = np.zeros(game.observation_shape, np.int8)
        self._mask = np.zeros(game.actions, np.int8)
        self._payout = np.zeros(game.seats)
        flat_board = self._board.reshape(-1)
        self._buffers = (self._state, flat_board, self._mask, self._payout)

        self._step = _step.unchecked(game.rules, self._buffers, 0, False)
        self._refresh = _refresh.unchecked(game.rules, self._buffers)
        self._observe = _observe.unchecked(game.rules, self._state, 0, flat_board)
        if self._started:
            self._refresh(self._rules, self._buffers)

    def __getstate__(self) -> dict[str, Any]:
        kernels = ("_step", "_refresh", "_observe")
        return {name: value for name, value in vars(self).items() if name not in kernels}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        # Even a shallow copy must not share a game in progress with its original.
        for name in _MUTABLE:
            if name in attributes:
                setattr(self, name, attributes[name].copy())
        self._generator = np.random.default_rng()
        self._generator.bit_generator.state = attributes["_generator"].bit_generator.state
        self._bind_kernels()

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """Return a `Dict` of `observation` and `action_mask`, which is the same for every agent."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """Return a `Discrete` space, which is the same for every agent."""
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a game, after the written moves in `options["moves"]` if there are any.

        Any other option gets a warning. It is not refused, as PettingZoo's `api_test` passes one.
        """
        starts = self._starts
        if options is not None:
            starts = starts.after(options)
            for error in unknown_options(options):
                warnings.warn(f"reset() ignores the {error}", stacklevel=2)
        if seed is not None:
            self._generator = np.random.default_rng(check_seed(seed))

        choice = int(self._generator.integers(len(starts.states))) if len(starts.states) > 1 else 0
        self._state[:] = starts.states[choice]
        self._first_player = starts.first_players[choice]
        self._moves = list(starts.moves)
        self._started = True
        self._playing = True
        self._forfeited = False

        agents = self.possible_agents.copy()
        seat = self._refresh(self._rules, self._buffers)
        self.agents = agents
        # A wrapper may change `agent_selection`. The buffers are always for `_mover`.
        self.agent_selection = self._mover = agents[seat]
        self.rewards = dict.fromkeys(agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(agents, 0.0)
        self.terminations = dict.fromkeys(agents, False)
        self.truncations = dict.fromkeys(agents, False)
        self._skip_agent_selection = None
        self._infos: dict[str, dict[str, Any]] = {}
        if self._shows_every_move:
            self.render()

    def step(self, action: Any) -> None:
        """Make the move of `agent_selection`. Once its game is over, the action must be None."""
        if (
            not self._playing
            or self.truncations[self.agent_selection]  # A wrapper may have ended the game.
            or self.terminations[self.agent_selection]
        ):
            self._remove_finished_agent(action)
            return
        if type(action) is not int or not 0 <= action < self._action_count:
            action = check_integer("action", action, 0, self._action_count - 1)

        next_seat = self._step(self._rules, self._buffers, action, self._pays_points)
        if next_seat == _ILLEGAL:
            self._refuse(action)
            return

        self._moves.append(action)
        if next_seat == _FINISHED:
            self._pay()
            self._finish(next_seat=self._state[PLAYER])
        else:
            if self._pays_points:
                self._pay()
            self.agent_selection = self._mover = self.possible_agents[next_seat]
        if self._has_info:
            self._infos = {}
        if self._shows_every_move:
            self.render()

    def observe(self, agent: str) -> Observation:
        """Return the position as an agent sees it. Its mask is all zero when it is not its turn."""
        if self._playing and agent == self._mover == self.agent_selection:
            return {"observation": self._board.copy(), "action_mask": self._mask.copy()}

        self._require_reset("observe")
        if agent not in self.possible_agents:
            raise ValueError(f"unknown agent {agent!r}; the agents are {self.possible_agents}")
        shows_mask = self.game.shows_final_mask and agent == self.agent_selection
        mask = self._mask.copy() if shows_mask else np.zeros(self._action_count, np.int8)
        board = self._board_seen_by(self.possible_agents.index(agent))
        return {"observation": board, "action_mask": mask}

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Return the observation, reward, termination, truncation and info of the agent to move."""
        if self._playing and observe and self.agent_selection == self._mover:
            observation = {"observation": self._board.copy(), "action_mask": self._mask.copy()}
        else:
            self._require_agents("last")
            observation = self.observe(self.agent_selection) if observe else None

        agent = self.agent_selection
        if agent not in self._infos:
            self._infos[agent] = self.game.info(self._state)
        return (
            observation,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self._infos[agent],
        )

    @property
    def infos(self) -> dict[str, dict[str, Any]]:
        """Each agent's info. They are made when asked for, as making all costs more than a step."""
        if len(self._infos) < len(self.agents):
            self._infos = {
                agent: self._infos.get(agent) or self.game.info(self._state)
                for agent in self.agents
            }
        return self._infos

    @infos.setter
    def infos(self, infos: dict[str, dict[str, Any]]) -> None:  # pyright: ignore[reportIncompatibleVariableOverride]
        self._infos = infos

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        """Return an iterator over the agent to move, which ends when all have left the game."""
        self._require_reset("agent_iter")
        return self._turns(max_iter)

    def _turns(self, turns_left: int) -> Iterator[str]:
        while self.agents and turns_left > 0:
            turns_left -= 1
            yield self.agent_selection

    def state(self) -> np.ndarray:
        """Return what `player_0` observes, which is the whole position."""
        self._require_reset("state")
        return self._board_seen_by(0)

    @property
    def moves(self) -> str:
        """The game so far, in the written notation."""
        return self.game.format_moves(self._moves)

    def render(self) -> Any:
        """Return the position as text or as a picture, or show it, as `render_mode` says."""
        self._require_reset("render")
        return self._renderer.render(self._first_player, self._moves, self._forfeited)

    def close(self) -> None:
        """Close the window, if there is one."""
        self._renderer.close()

    def _repr_png_(self) -> bytes | None:
        if not self._started:
            return None
        return self._renderer.png(self._first_player, self._moves, self._forfeited)

    def _board_seen_by(self, seat: int) -> np.ndarray:
        board = np.empty_like(self._board)
        self._observe(self._rules, self._state, seat, board.ravel())
        return board

    def _pay(self) -> None:
        """Hand out the last move's payout. The mover has already been told its earlier rewards."""
        self._cumulative_rewards[self.agent_selection] = 0.0
        self.rewards = dict(zip(self.possible_agents, self._payout.tolist(), strict=True))
        self._accumulate_rewards()

    def _finish(self, next_seat: int) -> None:
        """End the game. The agents then leave it one by one, from `next_seat` on."""
        self._playing = False
        self.terminations = dict.fromkeys(self.agents, True)
        self.agent_selection = self.possible_agents[next_seat]

    def _refuse(self, action: int) -> None:
        """Answer an illegal move, with an error or by making its side forfeit the game."""
        reason = why_illegal(self.game, self._state, action)
        if not self._forfeit:
            raise ValueError(f"illegal move by {self.agent_selection}: {reason}")
        warnings.warn(f"{self.agent_selection} forfeits by an illegal move: {reason}", stacklevel=3)

        sides = self.game.sides
        offending_side = self._state[PLAYER] % sides
        self._payout[:] = 0
        self._payout[offending_side::sides] = FORFEIT
        self._pay()
        self._forfeited = True
        self._finish(next_seat=0)
        if self._shows_every_move:
            self.render()

    def _remove_finished_agent(self, action: Any) -> None:
        """Take the last step of an agent whose game is over, as PettingZoo's protocol has it."""
        self._require_agents("step")
        if action is not None:
            raise ValueError(f"the game is over, so the only valid action is None, not {action!r}")
        if self._playing:  # A wrapper has ended it for one seat, and it cannot go on without that.
            self._playing = False
            for agent in self.agents:
                if not self.terminations[agent]:
                    self.truncations[agent] = True
        self._was_dead_step(None)

    def _require_agents(self, method: str) -> None:
        self._require_reset(method)
        if not self.agents:
            raise ResetNeededError(f"the game is over: call reset() before {method}()")


def _observation_space(game: Game) -> spaces.Space[Any]:
    mask_space = spaces.Box(0, 1, (game.actions,), np.int8)
    parts = [("observation", board_space(game)), ("action_mask", mask_space)]
    if game.flattens_mask_first:
        parts.reverse()
    return spaces.Dict(parts)


@inline
def _write_movers_view(rules: Rules, buffers: _Buffers) -> None:
    """Overwrite the observation and the mask in `buffers`, for the seat to move."""
    state, observation, mask, _ = buffers
    contract.observe(rules, state, state[PLAYER], observation)
    write_mask(rules, state, mask)


@entry
def _observe(rules: Rules, state: np.ndarray, seat: int, observation: np.ndarray) -> None:
    """Overwrite a flattened observation with what any seat sees."""
    contract.observe(rules, state, seat, observation)


@entry
def _refresh(rules: Rules, buffers: _Buffers) -> int:
    """Bring the observation and the mask up to date with the state, and return the seat to move."""
    state, _, _, _ = buffers
    _write_movers_view(rules, buffers)
    return state[PLAYER]


@entry
def _step(rules: Rules, buffers: _Buffers, action: int, pay_points: bool) -> int:
    """Make a move and update the buffers. Return the next seat, `_ILLEGAL` or `_FINISHED`."""
    state, _, _, payout = buffers
    if not is_legal(rules, state, action):
        return _ILLEGAL
    play_and_pay(rules, state, action, pay_points, payout)
    _write_movers_view(rules, buffers)
    return _FINISHED if state[OVER] else state[PLAYER]
