"""The PettingZoo parallel environment, for any game."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from ..game import Game
from .aec import BoardGameEnv, Observation
from .conventions import ResetNeededError

Infos = dict[str, dict[str, Any]]


class ParallelBoardGameEnv(ParallelEnv[str, Observation, Any]):
    """Every seat observes and is paid at every step, but only the one with `info["active"]` moves.

    It takes the arguments of `BoardGameEnv`.
    """

    def __init__(self, game: Game | str, **options: Any) -> None:
        self._turns = turns = BoardGameEnv(game, **options)
        self.game, self.metadata, self.render_mode = turns.game, turns.metadata, turns.render_mode
        self.possible_agents, self.state_space = turns.possible_agents, turns.state_space
        self.observation_spaces, self.action_spaces = turns.observation_spaces, turns.action_spaces
        self.agents = []

    def __copy__(self) -> "ParallelBoardGameEnv":
        return copy.deepcopy(self)  # A copy must not share a game in progress with its original.

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """A dict of `observation` and `action_mask`, the same for every agent."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """`Discrete`, the same for every agent."""
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], Infos]:
        """Start a game, and return each agent's observation and info."""
        self._turns.reset(seed, options)
        self.agents = self.possible_agents.copy()
        return self._observe()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[dict[str, Observation], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """Play the active seat's action. The others' are optional, and ignored."""
        if not self.agents:
            raise ResetNeededError("no game is in progress: call reset() before step()")
        turns = self._turns
        mover = turns.agent_selection
        if not isinstance(actions, Mapping) or mover not in actions:
            raise ValueError(f"actions must be a dict that holds one for {mover}, who is active")
        turns.step(actions[mover])
        if turns.terminations[mover]:
            self.agents = []
        observations, infos = self._observe()
        flags = dict(turns.terminations), dict(turns.truncations)
        return observations, dict(turns.rewards), *flags, infos

    def state(self) -> np.ndarray:
        """What `player_0` observes."""
        return self._turns.state()

    @property
    def moves(self) -> str:
        """The game so far, in the written notation."""
        return self._turns.moves

    def render(self) -> Any:
        """The position, as `render_mode` says."""
        return self._turns.render()

    def close(self) -> None:
        """Close any window."""
        self._turns.close()

    def _repr_png_(self) -> bytes | None:
        return self._turns._repr_png_()

    def _observe(self) -> tuple[dict[str, Observation], Infos]:
        turns = self._turns
        active = turns.agent_selection if self.agents else None
        observations = {agent: turns.observe(agent) for agent in self.possible_agents}
        if active is None:
            observations[turns.agent_selection]["action_mask"][:] = 0
        infos = {
            agent: info | {"active": int(agent == active)} for agent, info in turns.infos.items()
        }
        return observations, infos
