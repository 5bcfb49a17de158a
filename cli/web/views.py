"""Games and positions as the JSON that the page draws. The page knows no rules."""

from typing import Any

from ...agents.networks.base import Network
from ...agents.search.analysis import analyse, expected_shares
from ...agents.solvers import has_solver
from ...envs import Game
from ...envs.registry import known_game, portable_name
from ...training.evaluation.records import GameRecord
from ..live_game import PERSON, LiveGame
from .roster import Roster

Json = dict[str, Any]


def describe_game(game: Game, roster: Roster) -> Json:
    return {
        "name": game.name,
        "title": game.title or game.name,
        "portable_name": portable_name(game),
        "mode": game.name.partition(":")[2].replace("_", " ").replace("+", ", "),
        "seats": game.seats,
        "sides": game.sides,
        "rules": game.brief_rules,
        "moves": [game.format_move(action) for action in range(game.actions)],
        "agents": roster.offered(game),
        "analysts": roster.analysts(game),
        "trained_for_points": roster.trained_for_points(game),
        "has_solver": has_solver(game),
    }


def identify(live: LiveGame) -> Json:
    moves = [live.game.format_move(action) for action in live.actions]
    return {"game": live.game.name, "first_player": live.first_player, "moves": moves}


def describe_start(live: LiveGame, seats: list[str], seed: int, is_drawn: bool) -> Json:
    return identify(live) | {
        "opening_moves": live.opening_moves,
        "by": live.movers(seats),
        "seats": seats,
        "seed": seed % 2**31,
        "is_drawn": is_drawn,
    }


def describe_record(record: GameRecord, roster: Roster) -> Json:
    """A seat is null if its player may not play here."""
    live = LiveGame.after(known_game(record.game), record.moves, record.first_player)
    return identify(live) | {
        "opening_moves": record.opening_moves,
        "players": record.players,
        "seats": [
            it if it == PERSON or roster.allows(it, live.game) else None for it in record.players
        ],
        "winners": [seat for seat, it in enumerate(record.rewards) if it > 0]
        if record.finished
        else None,
    }


def describe_position(live: LiveGame) -> Json:
    game, position = live.game, live.position
    if (tabletop := game.lay_out(live.scene)) is None:
        raise ValueError(f"{game.name} has no board for the browser: play it in the terminal")
    standings = zip(
        tabletop.seats, position.totals()[0].tolist(), position.rewards()[0], strict=True
    )
    return identify(live) | {
        "mover": live.mover,
        "column_labels": tabletop.column_labels,
        "row_labels": tabletop.row_labels,
        "pieces": [piece._asdict() for piece in tabletop.pieces],
        "cells": [cell._asdict() for cell in tabletop.cells],
        "seats": [
            seat._asdict() | {"total": total, "won": bool(reward > 0)}
            for seat, total, reward in standings
        ],
        "legal": [
            {"action": action, "cell": tabletop.landings[action], "points": gain * game.has_points}
            for action, gain in live.gains().items()
        ],
        "turns": [turn._asdict() for turn in live.turns()],
    }


def describe_thoughts(
    network: Network, live: LiveGame, shown: int, simulations: int, seed: int
) -> Json:
    """The shares of the win through the whole game, and the moves after the first `shown`."""
    thoughts = {"shares": expected_shares(network, live.history).round(4).tolist()}
    if (earlier := live.rewound(shown)).mover is None:
        return thoughts | {"moves": [], "best": None}
    seen = analyse(network, earlier.position, simulations, earlier.streams(seed))
    moves = [
        {"action": action, "policy": float(seen.policy[action]), "visits": int(seen.visits[action])}
        | dict(zip(("line", "share"), seen.lines.get(action, ([action], None)), strict=True))
        for action in earlier.gains()
    ]
    found = {"best": seen.best, "now": seen.shares.tolist(), "simulations": simulations}
    return thoughts | found | {"moves": moves}
