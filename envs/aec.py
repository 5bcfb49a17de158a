"""The PettingZoo AEC environment, for any game.

It checks order and legality itself, since PettingZoo's wrappers cost more than a whole step.
"""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from . import contract
from .checks import check_choice, check_integer, check_seat, check_seed
from .contract import OVER, PLAYER, Rules
from .derived import is_legal, play_and_pay, write_mask
from .game import Game
from .jit import entry
from .positions import Positions, why_illegal
from .registry import get_game
from .text import describe_turn

Observation = dict[str, np.ndarray]

RENDER_MODES = ("ansi",)

# What `_step` returns in place of the next seat.
_ILLEGAL = -1
_FINISHED = -2

_SET_BY_RESET = frozenset(
    ("agents", "agent_selection", "rewards", "terminations", "truncations", "infos")
)


class BoardGameEnv(AECEnv[str, Observation, Any]):
    """A turn-based game. Seats are called `player_0`, `player_1` and so on.

    Args:
        game: A game or its name.
        first_player: A seat number, or "random".
        reward: "outcome" pays at the end; "points" pays each change in a seat's total.
        render_mode: None or one of `RENDER_MODES`.
        forfeit: Whether a masked action loses the game, rather than raising `ValueError`.
    """

    def __init__(
        self,
        game: Game | str,
        first_player: int | str = 0,
        reward: str = "outcome",
        render_mode: str | None = None,
        forfeit: bool = True,
    ) -> None:
        self.game = game = get_game(game)
        self.metadata = {
            "name": game.env_name,
            "render_modes": list(RENDER_MODES),
            "render_fps": 2,
            "is_parallelizable": False,
        }
        self.render_mode = check_render_mode(render_mode)
        self.possible_agents = [f"player_{seat}" for seat in range(game.seats)]
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=board_space(game),
                action_mask=spaces.Box(0, 1, (game.actions,), np.int8),
            )
            for agent in self.possible_agents
        }
        self.action_spaces = {
            agent: spaces.Discrete(game.actions) for agent in self.possible_agents
        }
        self.state_space = board_space(game)

        self._first_player = check_seat("first_player", first_player, game.seats)
        self._pays_points = pays_points(game, reward)
        self._forfeit = forfeit
        self._random = np.random.default_rng()
        self._state = np.zeros(game.state_size, np.int64)
        self._moves: list[int] = []
        self._started = self._playing = False
        self._bind()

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
        self._starts = [Positions.start(game, 1, seat).states[0] for seat in range(game.seats)]
        self._has_info = bool(game.info(self._starts[0]))
        if self._started:
            self._show(self._rules, self._buffers)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("_step", "_show")}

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
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a game, after the written moves in `options["moves"]` if there are any."""
        random = self._random if seed is None else np.random.default_rng(check_seed(seed))
        first = self._first_player
        if first is None:
            first = int(random.integers(self.game.seats))
        state, moves = self._starts[first], []
        if options is not None:
            if not isinstance(options, dict):
                raise ValueError(f"options must be a dict, not {options!r}")
            if options.get("moves") is not None:
                position = Positions.start(self.game, 1, first)
                moves = position.play_written(options["moves"])
                if position.over[0]:
                    raise ValueError("cannot start after these moves: they finish the game")
                state = position.states[0]

        self._random, self._moves = random, moves
        self._state[:] = state
        self._started = self._playing = True
        self._forfeited = False
        self.agents = agents = self.possible_agents.copy()
        self.agent_selection = agents[self._show(self._rules, self._buffers)]
        self.rewards = dict.fromkeys(agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(agents, 0.0)
        self.terminations = dict.fromkeys(agents, False)
        self.truncations = dict.fromkeys(agents, False)
        self._skip_agent_selection = None
        self._refresh_infos()

    def step(self, action: Any) -> None:
        if not self._playing:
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
            self.agent_selection = self.possible_agents[seat]
        if self._has_info:
            self._refresh_infos()

    def observe(self, agent: str) -> Observation:
        if self._playing and agent == self.agent_selection:
            return {"observation": self._board.copy(), "action_mask": self._mask.copy()}
        self._require_reset("observe")
        if agent not in self.possible_agents:
            raise ValueError(f"unknown agent {agent!r}; the agents are {self.possible_agents}")
        shown = self.game.shows_final_mask and agent == self.agent_selection
        return {
            "observation": self._position().observations(self.possible_agents.index(agent))[0],
            "action_mask": self._mask.copy() if shown else np.zeros_like(self._mask),
        }

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self._playing:
            self._require_agents("last")
        agent = self.agent_selection
        return (
            self.observe(agent) if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        self._require_reset("agent_iter")
        return self._turns(max_iter)

    def _turns(self, turns_left: int) -> Iterator[str]:
        while self.agents and turns_left > 0:
            turns_left -= 1
            yield self.agent_selection

    def state(self) -> np.ndarray:
        """What `player_0` observes, which is the whole position."""
        self._require_reset("state")
        return self._position().observations(0)[0]

    @property
    def moves(self) -> str:
        """The game so far, in the written notation."""
        return self.game.format_moves(self._moves)

    def render(self) -> str | None:
        if self.render_mode is None:
            warnings.warn("render() does nothing without a render_mode", stacklevel=2)
            return None
        self._require_reset("render")
        return f"{self.game.draw_text(self._state)}\n{self._status()}"

    def close(self) -> None:
        pass

    def _status(self) -> str:
        if self._forfeited:
            return f"{self.game.seat_name(self._state[PLAYER])} forfeits"
        return describe_turn(self._position())

    def _position(self) -> Positions:
        return Positions(self.game, self._state[None])

    def _refresh_infos(self) -> None:
        info = self.game.info(self._state)
        self.infos = {
            agent: {key: array.copy() for key, array in info.items()} for agent in self.agents
        }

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
        self._payout[self._state[PLAYER] % self.game.sides :: self.game.sides] = -1
        self._pay()
        self._forfeited = True
        self._finish(0)

    def _retire(self, action: Any) -> None:
        self._require_agents("step")
        if action is not None:
            raise ValueError(f"the game is over, so the only valid action is None, not {action!r}")
        self._was_dead_step(None)

    def _require_reset(self, method: str) -> None:
        if not self._started:
            raise RuntimeError(f"call reset() before {method}()")

    def _require_agents(self, method: str) -> None:
        self._require_reset(method)
        if not self.agents:
            raise RuntimeError(f"the game is over: call reset() before {method}()")


def check_render_mode(mode: str | None) -> str | None:
    return None if mode is None else check_choice("render_mode", mode, RENDER_MODES)


def board_space(game: Game) -> spaces.Box:
    return spaces.Box(0, game.observation_high, game.observation_shape, np.int8)


def pays_points(game: Game, reward: str) -> bool:
    """Whether the `reward` option asks for points rather than the outcome."""
    valid = ("outcome", "points") if game.has_points else ("outcome",)
    return check_choice("reward", reward, valid) == "points"


# The state, then the mover's flattened observation and mask, then the payout of each seat.
_Buffers = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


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
