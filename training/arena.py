"""Playing many games between agents, in batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..agents import Agent, BatchAgent
from ..envs import Game, Positions
from ..envs.checks import check_integer
from ..envs.randomness import make_streams

GAMES_AT_ONCE = 1024
OPENING_ATTEMPTS = 1000

# Purposes of the random streams that come from a match's seed.
_OPENINGS, _TIES = range(2)


class Player(NamedTuple):
    name: str
    agent: Agent


class AgentError(ValueError):
    """An agent raised an exception, or chose an illegal move."""


@dataclass(frozen=True)
class PlayedGame:
    moves: tuple[int, ...]
    """Every action, those of the opening included."""
    seating: tuple[int, ...]
    """For each seat, the index of its player."""
    totals: tuple[int, ...]
    rewards: tuple[float, ...]


def random_openings(game: Game, count: int, length: int, seed: int) -> np.ndarray:
    """(count, length): uniformly random moves. An opening that ends the game is drawn again."""
    length = check_integer("opening moves", length, 0, game.max_moves // 2)
    streams = make_streams(seed, count, _OPENINGS)
    openings = np.zeros((count, length), np.int64)
    wanted = np.arange(count)
    for _ in range(OPENING_ATTEMPTS):
        going, positions = wanted, Positions.start(game, len(wanted))
        for ply in range(length):
            their_streams = streams[going]
            openings[going, ply] = positions.random_moves(their_streams)
            streams[going] = their_streams
            positions.play(openings[going, ply])
            going, positions = going[~positions.over], positions[~positions.over]
        if not len(wanted := np.setdiff1d(wanted, going)):
            return openings
    raise ValueError(f"random games of {game.name} rarely last {length} moves: use fewer")


def play_games(
    game: Game, players: Sequence[Player], seatings: np.ndarray, openings: np.ndarray, seed: int
) -> Iterator[tuple[int, PlayedGame]]:
    """Play one game for each row of `seatings` (games, seats) and `openings` (games, moves).

    Yields each game with its row as it finishes. Each seat of each game has its own random stream.
    """
    streams = make_streams(seed, seatings.size, _TIES).reshape(seatings.shape)
    # An agent that can be reset but not batched may keep notes on its game.
    one_at_a_time = any(
        hasattr(player.agent, "reset") and not hasattr(player.agent, "act_batch")
        for player in players
    )
    step = 1 if one_at_a_time else GAMES_AT_ONCE
    for first in range(0, len(seatings), step):
        rows = slice(first, first + step)
        for index, played in _play_batch(
            game, players, seatings[rows], openings[rows], streams[rows]
        ):
            yield first + index, played


def _play_batch(
    game: Game,
    players: Sequence[Player],
    seatings: np.ndarray,
    openings: np.ndarray,
    streams: np.ndarray,
) -> Iterator[tuple[int, PlayedGame]]:
    for index, (name, agent) in enumerate(players):
        reset = getattr(agent, "reset", None)
        if reset and not isinstance(agent, BatchAgent) and index in seatings:
            try:
                reset(int(streams[seatings == index][0]) >> 33)
            except Exception as error:
                raise AgentError(f"{name} raised {error!r} in reset()") from error

    rows, ply = np.arange(len(seatings)), openings.shape[1]
    moves = np.zeros((len(rows), game.max_moves), np.int64)
    moves[:, :ply] = openings
    positions = Positions.start(game, len(rows))
    for actions in openings.T:
        positions.play(actions)

    while len(rows):
        seats = positions.players
        for index, player in enumerate(players):
            if (turn := seatings[rows, seats] == index).any():
                mine = rows[turn], seats[turn]
                their_streams = streams[mine]
                history = moves[rows[turn], :ply]
                moves[rows[turn], ply] = ask(player, positions[turn], their_streams, history)
                streams[mine] = their_streams
        positions.play(moves[rows, ply])
        ply += 1

        over = positions.over
        finished = positions[over]
        for row, totals, rewards in zip(
            rows[over], finished.totals(), finished.rewards(), strict=True
        ):
            fields = moves[row, :ply], seatings[row], totals, rewards
            yield int(row), PlayedGame(*(tuple(field.tolist()) for field in fields))
        rows, positions = rows[~over], positions[~over]


def ask(player: Player, positions: Positions, streams: np.ndarray, histories: Any) -> np.ndarray:
    """The player's move in each position, checked. `histories` holds the moves that led to each."""
    game, agent = positions.game, player.agent
    observations, masks = positions.observations(), positions.masks()
    if isinstance(agent, BatchAgent):
        return agent.act_batch(observations, masks, streams)

    def failure(what: str, index: int) -> AgentError:
        moves = game.format_moves(list(histories[index]))
        return AgentError(f"{player.name} {what} {f'after {moves}' if moves else 'at the start'}")

    answers: list[Any] = []
    act_batch = getattr(agent, "act_batch", None)
    try:
        if act_batch:
            answers = list(act_batch(observations, masks.copy()))
        else:
            for observation, mask in zip(observations, masks, strict=True):
                answers.append(agent.act({"observation": observation, "action_mask": mask.copy()}))
    except Exception as error:
        batch = f" in a batch of {len(masks)} positions, the first" if act_batch else ""
        raise failure(f"raised {error!r}{batch}", len(answers)) from error
    if len(answers) != len(masks):
        raise failure(f"gave {len(answers)} actions for {len(masks)} positions, the first", 0)

    actions = np.empty(len(masks), np.int64)
    for index, answer in enumerate(answers):
        try:
            actions[index] = check_integer("an action", answer, 0, game.actions - 1)
        except ValueError as error:
            raise failure(f"gave no action ({error})", index) from None
        if not masks[index, actions[index]]:
            reason = game.explain_illegal(positions.states[index], int(actions[index]))
            move = game.format_move(int(actions[index]))
            raise failure(f"played the illegal move {move} ({reason})", index)
    return actions
