"""A game in progress, as the terminal and the browser both keep it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ..agents.player import Player
from ..envs import Game, Positions
from ..envs.canvas import Scene
from ..envs.interfaces.rendering import scene_after
from ..envs.kernels.randomness import make_streams
from ..envs.registry import GameNotLoadedError, known_game
from ..training.evaluation.records import GameRecord

PERSON = "human"
LONGEST_NAME = 80


class Turn(NamedTuple):
    seat: int
    move: str
    points: int
    skipped: list[int]
    """The seats after it that could not move."""


@dataclass(frozen=True)
class LiveGame:
    game: Game
    first_player: int = 0
    actions: tuple[int, ...] = ()
    opening_moves: int = 0
    """How many of them were random."""
    made_by: tuple[str, ...] = ()
    """Who made each of the moves that came from a record."""

    @classmethod
    def after(cls, game: Game, moves: str, first_player: int) -> Self:
        """Raises `ValueError` for moves that cannot be played."""
        actions = Positions.start(game, 1, first_player).play_written(moves)
        return cls(game, first_player, tuple(actions))

    @classmethod
    def from_record(cls, record: GameRecord) -> Self:
        live = cls.after(known_game(record.game), record.moves, record.first_player)
        made_by = tuple(live.movers(record.players))
        return replace(live, opening_moves=record.opening_moves, made_by=made_by)

    @cached_property
    def history(self) -> Positions:
        """The position before each move, and then the present one."""
        count = len(self.actions) + 1
        positions = Positions.start(self.game, count, self.first_player)
        positions.replay([self.actions[:length] for length in range(count)])
        return positions

    @property
    def position(self) -> Positions:
        return self.history[-1:]

    @property
    def mover(self) -> int | None:
        """None once the game is over."""
        return None if self.history.over[-1] else int(self.history.players[-1])

    @property
    def scene(self) -> Scene:
        return scene_after(self.game, self.first_player, self.actions)

    def turns(self) -> list[Turn]:
        players, over = self.history.players.tolist(), self.history.over
        gains, seats, turns = np.diff(self.history.totals(), axis=0), self.game.seats, []
        for index, action in enumerate(self.actions):
            seat, following = players[index : index + 2]
            passed = 0 if over[index + 1] else (following - seat - 1) % seats
            skipped = [(seat + 1 + place) % seats for place in range(passed)]
            points = int(gains[index, seat]) if self.game.has_points else 0
            turns.append(Turn(seat, self.game.format_move(action), points, skipped))
        return turns

    def movers(self, players: Sequence[str]) -> list[str]:
        """Who made each move, if `players` have had the seats since the record."""
        seats: list[int] = self.history.players[len(self.made_by) : -1].tolist()
        return [*self.made_by, *(players[seat] for seat in seats)]

    def gains(self) -> dict[int, int]:
        """What each legal move would add to the mover's total."""
        legal = np.flatnonzero(self.position.masks()[0])
        after = self.position[[0] * len(legal)]
        after.play(legal)
        gains = (after.totals() - self.position.totals())[:, self.mover or 0]
        return dict(zip(legal.tolist(), gains.tolist(), strict=True))

    def play(self, action: int) -> Self:
        """Raises `ValueError`, with the rule that it breaks, for an illegal move."""
        self.require_unfinished()
        if not self.position.masks()[0, action]:
            reason = self.game.explain_illegal(self.position.states[0], action)
            raise ValueError(f"{self.game.format_move(action)} cannot be played: {reason}")
        return replace(self, actions=(*self.actions, action))

    def let_move(self, player: Player, seed: int) -> Self:
        self.require_unfinished()
        history = np.array([self.actions], int)
        return self.play(int(player.ask(self.position, self.streams(seed), history)[0]))

    def streams(self, seed: int) -> np.ndarray:
        """How an agent breaks ties at this move."""
        return make_streams(seed, 1, len(self.actions))

    def rewound(self, length: int) -> Self:
        opening = min(self.opening_moves, length)
        actions, made_by = self.actions[:length], self.made_by[:length]
        return replace(self, actions=actions, opening_moves=opening, made_by=made_by)

    def require_unfinished(self) -> None:
        if self.mover is None:
            raise ValueError("the game is over")

    def record(self, players: Sequence[str]) -> GameRecord:
        """A seat that changed hands is called after all who played it."""
        if len(players) != self.game.seats:
            raise ValueError(f"{self.game.name} has {self.game.seats} seats, not {len(players)}")
        names: list[list[str]] = [[] for _ in players]
        moves = [*zip(self.history.players[:-1], self.movers(players), strict=True)]
        for seat, mover in moves[self.opening_moves :]:
            names[seat] += mover.split(" + ")
        return GameRecord(
            game=self.game.name,
            first_player=self.first_player,
            moves=self.game.format_moves(self.actions),
            opening_moves=min(self.opening_moves, len(self.actions)),
            players=tuple(
                " + ".join(dict.fromkeys(own)) or seated
                for own, seated in zip(names, players, strict=True)
            ),
            totals=tuple(self.position.totals()[0].tolist()),
            rewards=tuple(self.position.rewards()[0].tolist()),
            finished=self.mover is None,
        )


def how_to_load(error: GameNotLoadedError, flags: str) -> str:
    return (
        f"{error.name[:LONGEST_NAME]!r} is not a built-in game. "
        f"For one of your own, run: fourfold play python:MODULE:FACTORY {flags}"
    )
