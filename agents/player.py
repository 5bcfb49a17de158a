"""Asking an agent for moves, and checking the answers of an agent that a user wrote."""

import os
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.checks import check_integer
from ..core.import_paths import users_line
from ..envs.kernels.randomness import draw_below
from ..envs.positions import Positions
from .base import Agent, AgentError, BatchAgent

# `sys.exit()` raises no `Exception`, and would otherwise end the program as if all were well.
_FAILURES = (Exception, SystemExit)


def name_of(agent: Any) -> str:
    """Return what results should call an agent, which may be given as an object or by name."""
    if isinstance(agent, str | os.PathLike):
        return os.fspath(agent).strip()
    return str(getattr(agent, "name", type(agent).__name__))


def may_remember(agent: Agent) -> bool:
    """Return whether an agent lacks `act_batch`, which would declare that it remembers no game."""
    return not getattr(agent, "act_batch", None)


@dataclass
class Player:
    """An agent with its name, the number of moves that it has made, and the time that they took."""

    name: str
    agent: Agent
    moves: int = 0
    seconds: float = 0.0

    @property
    def is_built_in(self) -> bool:
        """Whether the agent is a `BatchAgent`, whose moves need no checking."""
        return isinstance(self.agent, BatchAgent)

    @property
    def may_remember(self) -> bool:
        """Whether the agent may remember its game, and so must be shown only one at a time."""
        return may_remember(self.agent)

    def begin(self, stream: np.ndarray) -> None:
        """Call the `reset` of a user's agent, if it has one, with a seed drawn from `stream`.

        Args:
            stream: A random state, as `uint64` of shape (1,).
        """
        reset = getattr(self.agent, "reset", None)
        if self.is_built_in or not reset:
            return
        seed = int(draw_below(stream, 2**31 - 1)[0])
        try:
            reset(seed)
        except _FAILURES as error:
            raise AgentError(f"{self.name} raised {_describe(error)} in reset()") from error

    def ask(
        self, positions: Positions, streams: np.ndarray, histories: np.ndarray | None
    ) -> np.ndarray:
        """Return the agent's move in each position, or raise `AgentError` if it has no legal one.

        Args:
            positions: Unfinished positions in which the agent is to move.
            streams: A random state for each position, which built-in agents draw from.
            histories: The moves that led to each position, as rows that are padded with -1. Error
                messages quote them, and draw the board if there are none.
        """
        began = time.perf_counter()
        if isinstance(self.agent, BatchAgent):
            try:
                actions = self.agent.act_on(positions, streams)
            except SystemExit as error:  # A user's agent may be a subclass of `BatchAgent`.
                raise AgentError(f"{self.name} raised {_describe(error)}") from error
        else:
            actions = _Request(self, positions, histories).checked_actions()

        self.seconds += time.perf_counter() - began
        self.moves += len(actions)
        return actions


class _Request:
    """One request to a user's agent for its moves in some positions."""

    def __init__(self, player: Player, positions: Positions, histories: np.ndarray | None) -> None:
        self.player = player
        self.positions = positions
        self.histories = histories

    def checked_actions(self) -> np.ndarray:
        """Ask the agent, and return its actions if all of them are legal."""
        observations = self.positions.observations()
        masks = self.positions.masks()

        # The agent gets a copy of the masks, so that it cannot change what counts as legal.
        ask = self._ask_one_by_one if self.player.may_remember else self._ask_all_at_once
        answers = ask(observations, masks.copy())

        actions = [self._check(answer, masks, index) for index, answer in enumerate(answers)]
        return np.array(actions, np.int64)

    def _ask_one_by_one(self, observations: np.ndarray, masks: np.ndarray) -> list[Any]:
        agent = self.player.agent
        answers = []
        try:
            for observation, mask in zip(observations, masks, strict=True):
                answers.append(agent.act({"observation": observation, "action_mask": mask}))
        except _FAILURES as error:
            raise self._error(f"raised {_describe(error)}", len(answers)) from error
        return answers

    def _ask_all_at_once(self, observations: np.ndarray, masks: np.ndarray) -> list[Any]:
        agent: Any = self.player.agent
        count = len(masks)
        try:
            answers = list(agent.act_batch(observations, masks))
        except _FAILURES as error:
            problem = f"raised {_describe(error)} in a batch of {count} positions, the first"
            raise self._error(problem, 0) from error
        if len(answers) != count:
            raise self._error(f"gave {len(answers)} actions for {count} positions, the first", 0)
        return answers

    def _check(self, answer: Any, masks: np.ndarray, index: int) -> int:
        """Return the answer for position `index` as an action, if it is a legal one."""
        game = self.positions.game
        try:
            action = check_integer("an action", answer, 0, game.actions - 1)
        except ValueError as error:
            raise self._error(f"gave no action ({error})", index) from None

        if not masks[index, action]:
            move = game.format_move(action)
            reason = game.explain_illegal(self.positions.states[index], action)
            raise self._error(f"played the illegal move {move} ({reason})", index)
        return action

    def _error(self, problem: str, index: int) -> AgentError:
        """Return an error that names the agent, the problem, and position `index`."""
        game = self.positions.game
        if self.histories is None:
            where = f"in:\n{game.draw_text(self.positions.states[index])}"
        else:
            history = self.histories[index]
            moves = game.format_moves(history[history >= 0].tolist())
            where = f"after {moves}" if moves else "at the start"
        return AgentError(f"{self.player.name} {problem} {where}")


def _describe(error: BaseException) -> str:
    """Return an exception as text, with the line of the user's code that raised it if known."""
    line = users_line(error)
    return f"{error!r} ({line})" if line else repr(error)
