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
    """A turn-based game as a PettingZoo parallel environment.

    Every seat observes and is paid at every step, but only the one with `info["active"]` moves. It
    takes the arguments of `BoardGameEnv`.
    """

    def __init__(self, game: Game | str, **options: Any) -> None:
        aec = BoardGameEnv(game, **options)
        self._aec = aec
        self.game = aec.game
        self.metadata = aec.metadata
        self.render_mode = aec.render_mode
        self.possible_agents = aec.possible_agents
        self.state_space = aec.state_space
        self.observation_spaces = aec.observation_spaces
        self.action_spaces = aec.action_spaces
        self.agents = []

    def __copy__(self) -> "ParallelBoardGameEnv":
        return copy.deepcopy(self)  # A copy must not share a game in progress with its original.

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """Return a `Dict` of `observation` and `action_mask`, which is the same for every agent."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """Return a `Discrete` space, which is the same for every agent."""
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], Infos]:
        """Start a game as `BoardGameEnv` does, and return each agent's observation and info."""
        self._aec.reset(seed, options)
        self.agents = self.possible_agents.copy()
        return self._observations_and_infos()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[dict[str, Observation], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """Play the active seat's action. The others' actions are optional, and are ignored."""
        if not self.agents:
            raise ResetNeededError("no game is in progress: call reset() before step()")
        aec = self._aec
        mover = aec.agent_selection
        if not isinstance(actions, Mapping) or mover not in actions:
            raise ValueError(f"actions must be a dict that holds one for {mover}, who is active")

        aec.step(actions[mover])
        if aec.terminations[mover]:
            self.agents = []
        observations, infos = self._observations_and_infos()
        return observations, dict(aec.rewards), dict(aec.terminations), dict(aec.truncations), infos

    def state(self) -> np.ndarray:
        """Return what `player_0` observes, which is the whole position."""
        return self._aec.state()

    @property
    def moves(self) -> str:
        """The game so far, in the written notation."""
        return self._aec.moves

    def render(self) -> Any:
        """Return the position as text or as a picture, or show it, as `render_mode` says."""
        return self._aec.render()

    def close(self) -> None:
        """Close the window, if there is one."""
        self._aec.close()

    def _repr_png_(self) -> bytes | None:
        return self._aec._repr_png_()

    def _observations_and_infos(self) -> tuple[dict[str, Observation], Infos]:
        aec = self._aec
        observations = {agent: aec.observe(agent) for agent in self.possible_agents}
        if self.agents:
            active = aec.agent_selection
        else:
            active = None
            observations[aec.agent_selection]["action_mask"][:] = 0  # AEC may show a final mask.
        infos = {
            agent: info | {"active": int(agent == active)} for agent, info in aec.infos.items()
        }
        return observations, infos
