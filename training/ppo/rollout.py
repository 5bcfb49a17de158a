"""Playing a batch of games to their end, and working out what the learner's moves earned."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...agents.networks.base import Evaluate, Network
from ...agents.search.sampling import sample_moves
from ...envs import Positions
from ...envs.kernels.outcomes import POINT_VALUE
from ..learning.opponents import CURRENT, Reply
from ..learning.quiet_moves import open_quietly
from ..learning.transcripts import Transcripts


class RolloutConfig(NamedTuple):
    opening_range: tuple[int, int]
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
    evaluate: Evaluate,
    reply: Reply,
    seating: np.ndarray,
    streams: np.ndarray,
    config: RolloutConfig,
) -> Rollout:
    """Play a game for each row of `seating`."""
    game, games = network.game, np.arange(len(streams))
    positions, trial = Positions.start(game, len(games)), np.empty(game.state_size, np.int64)
    fewest, most = config.opening_range
    open_quietly(game.rules, positions.states, streams, games, fewest, most, trial)
    lengths, finals = np.zeros(len(games), np.int64), positions[:]
    starts, moves = positions.states.copy(), np.zeros((len(games), game.max_moves), np.int64)
    turns, plies, ply = [], [], 0
    while len(games):  # `positions` and `streams` hold only the unfinished games.
        movers = seating[games, positions.players]
        if is_alone := (own := movers == CURRENT).all():
            own, actions = slice(None), np.empty(len(games), np.int64)  # A slice is much quicker.
        else:
            actions = reply(movers, positions, streams)
        if is_alone or (movers == CURRENT).any():
            mine, my_streams = positions[own], streams[own]
            turns.append(Turn(games[own], mine, *sample_moves(evaluate, mine, my_streams)))
            plies.append(ply)
            actions[own], streams[own] = turns[-1].actions, my_streams
        positions.play(actions)
        moves[games, ply], ply = actions, ply + 1
        if (over := positions.over).any():
            finals[games[over]], lengths[games[over]] = positions[over], ply
            games, positions, streams = games[~over], positions[~over], streams[~over]

    nothing = Experience(
        positions.states, games, *(np.empty(shape, np.float32) for shape in (0, (0, game.seats), 0))
    )
    rewards, for_points = finals.rewards(), network.reward == "points"
    prizes = POINT_VALUE * finals.totals() if for_points else rewards
    parts = assess(turns, prizes, config.gae_lambda, for_points)
    played = Transcripts.of(
        game, starts, moves[np.arange(game.max_moves) < lengths[:, None]], lengths
    )
    firsts = np.cumsum(lengths) - lengths
    rows = [firsts[turn.games] + ply for turn, ply in zip(turns, plies, strict=True)]
    return Rollout(
        Experience.join([nothing, *parts]), played, rewards, np.concatenate([games, *rows])
    )


def assess(
    turns: Sequence[Turn], rewards: np.ndarray, decay: float, for_points: bool = False
) -> list[Experience]:
    """Generalised advantage estimation (Schulman et al., 2016), undiscounted, for every seat.

    A move's return is (1 − λ) of the value and λ of the return at the learner's next move in that
    game, whichever seat makes it. After its last move, the return is the game's reward.
    With points, that is the final totals, and values and returns leave out the points made so far.
    """
    later, seats, parts = rewards.astype(np.float32), np.arange(rewards.shape[1]), []
    for games, positions, actions, log_probabilities, values in reversed(turns):
        from_mover = games[:, None], (positions.players[:, None] + seats) % len(seats)
        made = POINT_VALUE * positions.mover_first(positions.totals()) if for_points else 0
        returns = (later[from_mover] - made).astype(np.float32)
        later[from_mover] = made + (1 - decay) * values + decay * returns
        advantages = returns[:, 0] - values[:, 0]
        parts.append(Experience(positions.states, actions, log_probabilities, returns, advantages))
    return parts[::-1]
