"""An agent at the table: how it is asked for moves, and how a user's is kept to the rules."""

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


def name_of(agent: Any) -> str:
    """What to call an agent, or an agent's name, in results."""
    if isinstance(agent, str | os.PathLike):
        return os.fspath(agent).strip()
    return str(getattr(agent, "name", type(agent).__name__))


@dataclass
class Player:
    """An agent under a name, with the time that it has spent thinking."""

    name: str
    agent: Agent
    moves: int = 0
    seconds: float = 0.0

    @property
    def is_built_in(self) -> bool:
        return isinstance(self.agent, BatchAgent)

    def begin(self, stream: np.ndarray) -> None:
        """Reset a user's agent, if it can be, with a seed drawn from `stream` (1,)."""
        if not self.is_built_in and (reset := getattr(self.agent, "reset", None)):
            try:
                reset(int(draw_below(stream, 2**31 - 1)[0]))
            except (Exception, SystemExit) as error:
                raise AgentError(f"{self.name} raised {_described(error)} in reset()") from error

    def ask(
        self, positions: Positions, streams: np.ndarray, histories: np.ndarray | None
    ) -> np.ndarray:
        """A legal move in each position.

        `histories` (positions, any) holds the moves that led to each, padded with -1, for errors.
        """
        began = time.perf_counter()
        if isinstance(self.agent, BatchAgent):
            try:
                actions = self.agent.act_on(positions, streams)
            except SystemExit as error:  # A user's agent may be a subclass of `BatchAgent`.
                raise AgentError(f"{self.name} raised {_described(error)}") from error
        else:
            actions = self._ask_and_check(positions, histories)
        self.seconds += time.perf_counter() - began
        self.moves += len(actions)
        return actions

    def _ask_and_check(self, positions: Positions, histories: np.ndarray | None) -> np.ndarray:
        game, observations, masks = positions.game, positions.observations(), positions.masks()

        def failure(what: str, index: int) -> AgentError:
            if histories is None:
                return AgentError(
                    f"{self.name} {what} in:\n{game.draw_text(positions.states[index])}"
                )
            moves = game.format_moves(move for move in histories[index].tolist() if move >= 0)
            return AgentError(f"{self.name} {what} {f'after {moves}' if moves else 'at the start'}")

        answers: list[Any] = []
        act_batch = getattr(self.agent, "act_batch", None)
        try:
            if act_batch:
                answers = list(act_batch(observations, masks.copy()))
            else:
                for observation, mask in zip(observations, masks.copy(), strict=True):
                    answers.append(
                        self.agent.act({"observation": observation, "action_mask": mask})
                    )
        except (Exception, SystemExit) as error:
            batch = f" in a batch of {len(masks)} positions, the first" if act_batch else ""
            raise failure(f"raised {_described(error)}{batch}", len(answers)) from error
        if len(answers) != len(masks):
            raise failure(f"gave {len(answers)} actions for {len(masks)} positions, the first", 0)

        actions = np.empty(len(masks), np.int64)
        for index, answer in enumerate(answers):
            try:
                actions[index] = action = check_integer("an action", answer, 0, game.actions - 1)
            except ValueError as error:
                raise failure(f"gave no action ({error})", index) from None
            if not masks[index, action]:
                reason = game.explain_illegal(positions.states[index], action)
                raise failure(
                    f"played the illegal move {game.format_move(action)} ({reason})", index
                )
        return actions


def _described(error: BaseException) -> str:
    return f"{error!r} ({line})" if (line := users_line(error)) else repr(error)
