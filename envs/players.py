"""What an agent is, and how one is asked for moves."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from .checks import check_integer
from .positions import Positions
from .randomness import draw_below


@runtime_checkable
class Agent(Protocol):
    """Anything that picks a move. It may also have `act_batch` and `reset(seed)`."""

    def act(self, observation: Mapping[str, Any], /) -> int:
        """The action for the dict that `env.last()` gives the player to move."""
        ...


class PositionAgent(ABC):
    """An agent that can read positions directly, and is trusted to play legally."""

    @abstractmethod
    def act_on(self, positions: Positions, streams: np.ndarray) -> np.ndarray:
        """`int64` (positions,): a move in each, with any chance drawn from its own stream."""


class AgentError(ValueError):
    """An agent raised an exception, or chose an illegal move."""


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
        return isinstance(self.agent, PositionAgent)

    def begin(self, stream: np.ndarray) -> None:
        """Reset a user's agent, if it can be, with a seed drawn from `stream` (1,)."""
        if not self.is_built_in and (reset := getattr(self.agent, "reset", None)):
            try:
                reset(int(draw_below(stream, 2**31 - 1)[0]))
            except Exception as error:
                raise AgentError(f"{self.name} raised {error!r} in reset()") from error

    def ask(
        self, positions: Positions, streams: np.ndarray, histories: np.ndarray | None
    ) -> np.ndarray:
        """A legal move in each position.

        `histories` (positions, any) holds the moves that led to each, padded with -1, for errors.
        """
        began = time.perf_counter()
        if isinstance(self.agent, PositionAgent):
            actions = self.agent.act_on(positions, streams)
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
        except Exception as error:
            batch = f" in a batch of {len(masks)} positions, the first" if act_batch else ""
            raise failure(f"raised {error!r}{batch}", len(answers)) from error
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
