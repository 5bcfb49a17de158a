"""The compiled loops of `SeatBatch`. `games` lists the games to act on."""

from typing import NamedTuple

import numpy as np

from ...envs import contract
from ...envs.contract import OVER, PLAYER, Rules
from ...envs.jit import entry, inline
from ...envs.kernels.bits import copy, count_bits, nth_bit
from ...envs.kernels.moves import (
    count_members,
    is_legal,
    nth_member,
    write_legal_words,
    write_mask,
)
from ...envs.kernels.outcomes import play_and_pay, write_outcome
from ...envs.kernels.randomness import last_lot, random_below, random_fraction

LEARNER = 0
NO_MOVE = -1
FOR_STARTS, FIRST_AGENT, FOR_SEATING = 0, 1, -1  # Columns of `streams`.


class Games(NamedTuple):
    states: np.ndarray  # (games, state_size)
    seats: np.ndarray  # (games,): the learner's.
    players: np.ndarray  # (games, seats): keys of the agents, or `LEARNER`.
    places: np.ndarray  # (games, seats): theirs among the choices, or -1 for the learner.
    owed: np.ndarray  # (games,): the learner's reward since it was last paid.
    over: np.ndarray  # (games,): by the rules, or because it was
    forfeited: np.ndarray  # (games,).
    starts: np.ndarray  # (games,): which of the `Starts` it had.
    lengths: np.ndarray  # (games,)
    moves: np.ndarray  # (games, max_moves), padded with `NO_MOVE`.
    streams: np.ndarray  # (games, seats + 2)


class Choices(NamedTuple):
    """What a new game is drawn from."""

    states: np.ndarray  # (starts, state_size)
    moves: np.ndarray  # (any,): those that led to each of them.
    seats: np.ndarray  # (any,)
    players: np.ndarray  # (any,): the keys of the opponents, and then of any partners.
    bounds: np.ndarray  # (any,): each one's share of the odds, added up. Partners start again.
    opponents: int  # How many there are.
    mixed: bool


@inline
def _draw(bounds: np.ndarray, streams: np.ndarray) -> int:
    place, fraction = 0, random_fraction(streams, FOR_SEATING) if len(bounds) > 1 else 0
    while place + 1 < len(bounds) and bounds[place] <= fraction:
        place += 1
    return place


@entry
def start(rules: Rules, batch: Games, games: np.ndarray, choices: Choices) -> None:
    """Set up the boards, and draw who sits where."""
    for game in games:
        streams = batch.streams[game]
        batch.starts[game] = random_below(streams, FOR_STARTS, len(choices.states))
        copy(choices.states[batch.starts[game]], batch.states[game])
        batch.owed[game] = batch.over[game] = batch.forfeited[game] = False
        batch.lengths[game], batch.moves[game] = len(choices.moves), NO_MOVE
        copy(choices.moves, batch.moves[game, : len(choices.moves)])

        seats = len(choices.seats)
        own = choices.seats[random_below(streams, FOR_SEATING, seats) if seats > 1 else 0]
        opponents, partners = (
            choices.bounds[: choices.opponents],
            choices.bounds[choices.opponents :],
        )
        opponent = partner = _draw(opponents, streams)
        if len(partners):
            partner = len(opponents) + _draw(partners, streams)
        for seat in range(rules.seats):
            place = opponent if (seat - own) % rules.sides else partner
            if choices.mixed and place < len(opponents):
                place = _draw(opponents, streams)
            batch.places[game, seat], batch.players[game, seat] = place, choices.players[place]
        batch.seats[game], batch.places[game, own], batch.players[game, own] = own, -1, LEARNER


@entry
def find_illegal(rules: Rules, batch: Games, actions: np.ndarray, games: np.ndarray) -> int:
    """Put the unfinished games whose action is illegal at the front of `games`; count them."""
    count = 0
    for game in range(len(actions)):
        if not (batch.over[game] or is_legal(rules, batch.states[game], actions[game])):
            games[count] = game
            count += 1
    return count


@inline
def _random_move(rules: Rules, state: np.ndarray, streams: np.ndarray, legal: np.ndarray) -> int:
    """As `RandomAgent` would choose it."""
    stream = FIRST_AGENT + state[PLAYER]
    if len(legal) == 1:
        bits = contract.legal_bits(rules, state, 0)
        return nth_bit(bits, last_lot(streams, stream, count_bits(bits)))
    write_legal_words(rules, state, legal)
    return nth_member(legal, last_lot(streams, stream, count_members(legal)))


@entry
def advance(
    rules: Rules,
    batch: Games,
    games: np.ndarray,
    actions: np.ndarray,
    is_random: np.ndarray,
    pay_points: bool,
    rewards: np.ndarray,
    legal: np.ndarray,
) -> int:
    """In each unfinished game, make its legal move or `NO_MOVE`, and then those of `random`.

    `is_random` is by key. `rewards` (seats,) and `legal` (move_words,) are scratch space. The games
    that then wait for another agent go to the front of `games`, and their number is returned.
    """
    waiting = 0
    for place in range(len(games)):
        game, action = np.uint64(games[place]), actions[place]
        state = batch.states[game]
        while not batch.over[game]:
            if action == NO_MOVE:
                key = batch.players[game, state[PLAYER]]
                if not is_random[key]:
                    games[waiting] = game
                    waiting += key != LEARNER
                    break
                action = _random_move(rules, state, batch.streams[game], legal)
            if pay_points:
                play_and_pay(rules, state, action, True, rewards)
                batch.owed[game] += rewards[batch.seats[game]]
            else:
                contract.play(rules, state, action)
                if state[OVER]:
                    write_outcome(rules, state, rewards)
                    batch.owed[game] += rewards[batch.seats[game]]
            batch.moves[game, batch.lengths[game]] = action
            batch.lengths[game] += 1
            batch.over[game], action = state[OVER] != 0, NO_MOVE
    return waiting


@entry
def observe(rules: Rules, batch: Games, games: np.ndarray, observations: np.ndarray) -> None:
    for place in range(len(games)):
        game = int(games[place])
        contract.observe(rules, batch.states[game], batch.seats[game], observations[place])


@entry
def write_masks(rules: Rules, batch: Games, masks: np.ndarray) -> None:
    for game in range(len(masks)):
        if batch.over[game]:
            masks[game] = 0
        else:
            write_mask(rules, batch.states[game], masks[game])
