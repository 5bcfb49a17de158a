"""The PettingZoo AEC environment, for any game.

It checks order and legality itself, since PettingZoo's wrappers cost more than a whole step.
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
from ..jit import entry
from ..kernels.moves import is_legal, write_mask
from ..kernels.outcomes import play_and_pay
from ..positions import why_illegal
from ..registry import configure_game
from .conventions import FORFEIT, ResetNeededError, board_space, pays_points
from .rendering import RENDER_METADATA, Renderer
from .starts import Starts, unused_option

Observation = dict[str, np.ndarray]

# What `_step` returns in place of the next seat.
_ILLEGAL = -1
_FINISHED = -2

_SET_BY_RESET = frozenset(
    ("agents", "agent_selection", "rewards", "terminations", "truncations", "_infos")
)


class BoardGameEnv(AECEnv[str, Observation, Any]):
    """A turn-based game. Seats are called `player_0`, `player_1` and so on.

    Args:
        game: A game or its name.
        first_player: A seat number, or "random".
        reward: "outcome" pays at the end; "points" pays each change in a seat's total.
        render_mode: None, "ansi", "rgb_array" or "human".
        forfeit: Whether a masked action loses the game, rather than raising `ValueError`.
        options: The game's own, such as `mode`.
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
        self.game = game = configure_game(game, options, BoardGameEnv)
        self.metadata = {"name": game.env_name, "is_parallelizable": False, **RENDER_METADATA}
        self._renderer = Renderer(game, render_mode)
        self.render_mode = self._renderer.mode
        self._shows_every_move = self.render_mode == "human"
        self.possible_agents = [f"player_{seat}" for seat in range(game.seats)]
        self.observation_spaces: dict[str, Any] = {
            agent: _observation_space(game) for agent in self.possible_agents
        }
        self.action_spaces = {
            agent: spaces.Discrete(game.actions) for agent in self.possible_agents
        }
        self.state_space = board_space(game)

        self._starts = Starts.of(game, first_player)
        self._pays_points = pays_points(game, reward)
        self._forfeit = check_flag("forfeit", forfeit)
        self._random = np.random.default_rng()
        self._state = np.zeros(game.state_size, np.int64)
        self._moves: list[int] = []
        self._started = self._playing = False
        self._bind()

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if "observe" in vars(cls) and cls.last is BoardGameEnv.last:
            cls.last = AECEnv.last  # pyright: ignore[reportAttributeAccessIssue]  # Ours skips it.

    def _bind(self) -> None:
        """Set up all that follows from the state and cannot be pickled."""
        game = self.game
        self._rules, self._actions = game.rules, game.actions
        self._board = np.zeros(game.observation_shape, np.int8)
        self._mask = np.zeros(game.actions, np.int8)
        self._payout = np.zeros(game.seats)
        self._buffers = (self._state, self._board.reshape(-1), self._mask, self._payout)
        self._step = _step.unchecked(game.rules, self._buffers, 0, False)
        self._show = _show.unchecked(game.rules, self._buffers)
        self._observe = _observe.unchecked(game.rules, self._state, 0, self._buffers[1])
        self._has_info = bool(game.info(self._starts.states[0]))
        if self._started:
            self._show(self._rules, self._buffers)

    def __getstate__(self) -> dict[str, Any]:
        compiled = ("_step", "_show", "_observe")
        return {key: value for key, value in vars(self).items() if key not in compiled}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        # Even a shallow copy must not share a game in progress with its original.
        for name in _SET_BY_RESET | {"_state", "_moves", "_cumulative_rewards"}:
            if hasattr(attributes.get(name), "copy"):
                setattr(self, name, attributes[name].copy())
        self._random = np.random.default_rng()
        self._random.bit_generator.state = attributes["_random"].bit_generator.state
        self._bind()

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """A dict of `observation` and `action_mask`, the same for every agent."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """`Discrete`, the same for every agent."""
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a game, after the written moves in `options["moves"]` if there are any."""
        random = self._random if seed is None else np.random.default_rng(check_seed(seed))
        starts = self._starts if options is None else self._starts.after(options)
        if error := unused_option(options):
            warnings.warn(f"reset() ignores the {error}", stacklevel=2)
        choice = int(random.integers(len(starts.states))) if len(starts.states) > 1 else 0

        self._random, self._moves = random, list(starts.moves)
        self._first_player = starts.first_players[choice]
        self._state[:] = starts.states[choice]
        self._started = self._playing = True
        self._forfeited = False
        self.agents = agents = self.possible_agents.copy()
        self.agent_selection = self._mover = agents[self._show(self._rules, self._buffers)]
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
            self._retire(action)
            return
        if type(action) is not int or not 0 <= action < self._actions:
            action = check_integer("action", action, 0, self._actions - 1)
        seat = self._step(self._rules, self._buffers, action, self._pays_points)
        if seat == _ILLEGAL:
            self._refuse(action)
            return
        self._moves.append(action)
        if seat == _FINISHED:
            self._pay()
            self._finish(self._state[PLAYER])
        else:
            if self._pays_points:
                self._pay()
            self.agent_selection = self._mover = self.possible_agents[seat]
        if self._has_info:
            self._infos = {}
        if self._shows_every_move:
            self.render()

    def observe(self, agent: str) -> Observation:
        """The position as that agent sees it. Its mask is all zero off turn."""
        if self._playing and agent == self._mover == self.agent_selection:
            return {"observation": self._board.copy(), "action_mask": self._mask.copy()}
        self._require_reset("observe")
        if agent not in self.possible_agents:
            raise ValueError(f"unknown agent {agent!r}; the agents are {self.possible_agents}")
        shown = self.game.shows_final_mask and agent == self.agent_selection
        return {
            "observation": self._board_seen_by(self.possible_agents.index(agent)),
            "action_mask": self._mask.copy() if shown else np.zeros(self._actions, np.int8),
        }

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """The observation, reward, termination, truncation and info of the agent to move."""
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
        """Made when they are asked for, since making all of them costs more than a step."""
        if len(known := self._infos) < len(self.agents):
            self._infos = {
                each: known.get(each) or self.game.info(self._state) for each in self.agents
            }
        return self._infos

    @infos.setter
    def infos(self, infos: dict[str, dict[str, Any]]) -> None:  # pyright: ignore[reportIncompatibleVariableOverride]
        self._infos = infos

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        """Yields the agent to move, until all have left the game."""
        self._require_reset("agent_iter")
        return self._turns(max_iter)

    def _turns(self, turns_left: int) -> Iterator[str]:
        while self.agents and turns_left > 0:
            turns_left -= 1
            yield self.agent_selection

    def state(self) -> np.ndarray:
        """What `player_0` observes, which is the whole position."""
        self._require_reset("state")
        return self._board_seen_by(0)

    @property
    def moves(self) -> str:
        """The game so far, in the written notation."""
        return self.game.format_moves(self._moves)

    def render(self) -> Any:
        """The position, as `render_mode` says."""
        self._require_reset("render")
        return self._renderer.render(self._first_player, self._moves, self._forfeited)

    def close(self) -> None:
        """Close any window."""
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
        self._cumulative_rewards[self.agent_selection] = 0.0
        self.rewards = dict(zip(self.possible_agents, self._payout.tolist(), strict=True))
        self._accumulate_rewards()

    def _finish(self, next_seat: int) -> None:
        self._playing = False
        self.terminations = dict.fromkeys(self.agents, True)
        self.agent_selection = self.possible_agents[next_seat]

    def _refuse(self, action: int) -> None:
        reason = why_illegal(self.game, self._state, action)
        if not self._forfeit:
            raise ValueError(f"illegal move by {self.agent_selection}: {reason}")
        warnings.warn(f"{self.agent_selection} forfeits by an illegal move: {reason}", stacklevel=3)
        self._payout[:] = 0
        self._payout[self._state[PLAYER] % self.game.sides :: self.game.sides] = FORFEIT
        self._pay()
        self._forfeited = True
        self._finish(0)
        if self._shows_every_move:
            self.render()

    def _retire(self, action: Any) -> None:
        self._require_agents("step")
        if action is not None:
            raise ValueError(f"the game is over, so the only valid action is None, not {action!r}")
        if self._playing:  # It cannot go on without one of its seats.
            self._playing = False
            self.truncations |= {each: True for each in self.agents if not self.terminations[each]}
        self._was_dead_step(None)

    def _require_reset(self, method: str) -> None:
        if not self._started:
            raise ResetNeededError(f"call reset() before {method}()")

    def _require_agents(self, method: str) -> None:
        self._require_reset(method)
        if not self.agents:
            raise ResetNeededError(f"the game is over: call reset() before {method}()")


def _observation_space(game: Game) -> spaces.Dict:
    mask = spaces.Box(0, 1, (game.actions,), np.int8)
    parts = [("observation", board_space(game)), ("action_mask", mask)]
    return spaces.Dict(parts[::-1] if game.flattens_mask_first else parts)


# The state, then the mover's flattened observation and mask, then the payout of each seat.
_Buffers = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@entry
def _observe(rules: Rules, state: np.ndarray, seat: int, observation: np.ndarray) -> None:
    contract.observe(rules, state, seat, observation)


@entry
def _show(rules: Rules, buffers: _Buffers) -> int:
    state, observation, mask, _ = buffers
    contract.observe(rules, state, state[PLAYER], observation)
    write_mask(rules, state, mask)
    return state[PLAYER]


@entry
def _step(rules: Rules, buffers: _Buffers, action: int, pay_points: bool) -> int:
    state, observation, mask, payout = buffers
    if not is_legal(rules, state, action):
        return _ILLEGAL
    play_and_pay(rules, state, action, pay_points, payout)
    contract.observe(rules, state, state[PLAYER], observation)
    write_mask(rules, state, mask)
    return _FINISHED if state[OVER] else state[PLAYER]
