"""Playing a batch of games to their end, and working out what the learner's moves earned."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...agents.networks.base import Network
from ...envs import Positions
from ...envs.contract import Rules
from ...envs.jit import entry
from ...envs.kernels.randomness import random_fraction
from ..learning.quiet_moves import open_quietly
from ..learning.transcripts import Transcripts

CURRENT = -1  # In place of a rival's index: the learner plays every seat.

Mover = Callable[[Positions, np.ndarray], np.ndarray]
"""Gives a move for each position, from its own random stream."""


class RolloutConfig(NamedTuple):
    opening_moves: int
    gae_lambda: float


class Experience(NamedTuple):
    """The learner's own moves."""

    states: np.ndarray  # (moves, state_size)
    actions: np.ndarray  # (moves,)
    log_probabilities: np.ndarray  # (moves,): of the action, when it was played.
    returns: np.ndarray  # (moves, seats), the mover's first.
    advantages: np.ndarray  # (moves,): the mover's return less its value.

    @staticmethod
    def join(parts: Sequence["Experience"]) -> "Experience":
        return Experience(*map(np.concatenate, zip(*parts, strict=True)))


class Rollout(NamedTuple):
    experience: Experience
    games: Transcripts
    rewards: np.ndarray  # (games, seats)
    rows: np.ndarray  # (the learner's moves,): where each stands among the moves of `games`.


class Turn(NamedTuple):
    """The learner's moves of one ply."""

    games: np.ndarray  # (moves,)
    positions: Positions
    actions: np.ndarray
    log_probabilities: np.ndarray
    values: np.ndarray  # (moves, seats), the mover's first.


def play_out(
    network: Network,
    movers: Sequence[Mover],
    rivals: np.ndarray,
    sides: np.ndarray,
    streams: np.ndarray,
    config: RolloutConfig,
) -> Rollout:
    """In game `g` the learner plays side `sides[g]`, and `movers[rivals[g]]` all the others."""
    game, games = network.game, np.arange(len(streams))
    positions, trial = Positions.start(game, len(games)), np.empty(game.state_size, np.int64)
    open_quietly(game.rules, positions.states, streams, games, config.opening_moves, trial)
    lengths, rewards = np.zeros(len(games), np.int64), np.zeros((len(games), game.seats))
    starts, moves = positions.states.copy(), np.zeros((len(games), game.max_moves), np.int64)
    turns, plies = [], []
    while len(games):
        to_move = np.where(positions.players % game.sides == sides[games], CURRENT, rivals[games])
        actions = np.empty(len(games), np.int64)
        for mover in np.unique(to_move).tolist():
            own = to_move == mover
            theirs, their_streams = positions[own], streams[games[own]]
            if mover == CURRENT:
                turns.append(
                    Turn(games[own], theirs, *sample_moves(network, theirs, their_streams))
                )
                plies.append(lengths[games[0]])
                actions[own] = turns[-1].actions
            else:
                actions[own] = movers[mover](theirs, their_streams)
            streams[games[own]] = their_streams
        positions.play(actions)
        moves[games, lengths[games]] = actions
        lengths[games] += 1
        over = positions.over
        rewards[games[over]] = positions[over].rewards()
        games, positions = games[~over], positions[~over]

    nothing = Experience(
        positions.states, games, *(np.empty(shape, np.float32) for shape in (0, (0, game.seats), 0))
    )
    parts = assess(turns, rewards, config.gae_lambda)
    played = Transcripts.of(
        game, starts, moves[np.arange(game.max_moves) < lengths[:, None]], lengths
    )
    firsts = np.cumsum(lengths) - lengths
    rows = [firsts[turn.games] + ply for turn, ply in zip(turns, plies, strict=True)]
    return Rollout(
        Experience.join([nothing, *parts]), played, rewards, np.concatenate([games, *rows])
    )


def assess(turns: Sequence[Turn], rewards: np.ndarray, decay: float) -> list[Experience]:
    """Generalised advantage estimation (Schulman et al., 2016), undiscounted, for every seat.

    A move's return is (1 − λ) of the value and λ of the return at the learner's next move in that
    game, whichever seat makes it. After its last move, the return is the game's reward.
    """
    later, seats, parts = rewards.astype(np.float32), np.arange(rewards.shape[1]), []
    for games, positions, actions, log_probabilities, values in reversed(turns):
        from_mover = games[:, None], (positions.players[:, None] + seats) % len(seats)
        returns = later[from_mover]
        later[from_mover] = (1 - decay) * values + decay * returns
        advantages = returns[:, 0] - values[:, 0]
        parts.append(Experience(positions.states, actions, log_probabilities, returns, advantages))
    return parts[::-1]


def sample_moves(
    network: Network, positions: Positions, streams: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Moves drawn from the policy over the legal ones, their log-probabilities, and the values."""
    logits, values = network.evaluate(positions)
    if not np.isfinite(logits.sum() + values.sum()):
        raise FloatingPointError("the network's outputs are no longer finite")
    actions, chances = np.empty(len(positions), np.int64), np.empty(len(positions), np.float32)
    logits = np.ascontiguousarray(logits, np.float32)
    _sample(positions.game.rules, logits, positions.masks(), streams, actions, chances)
    return actions, chances, values


@entry
def _sample(
    rules: Rules,
    logits: np.ndarray,
    masks: np.ndarray,
    streams: np.ndarray,
    actions: np.ndarray,
    log_probabilities: np.ndarray,
) -> None:
    for index in range(len(actions)):
        row, mask = logits[index], masks[index]
        highest, total = np.float32(-np.inf), 0.0
        for action in range(rules.actions):
            highest = max(highest, row[action]) if mask[action] else highest
        for action in range(rules.actions):
            total += math.exp(row[action] - highest) if mask[action] else 0
        left = total * random_fraction(streams, index)
        for action in range(rules.actions):
            if mask[action] and left > 0:
                actions[index] = action
                left -= math.exp(row[action] - highest)
        log_probabilities[index] = row[actions[index]] - highest - math.log(total)
