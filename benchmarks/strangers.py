"""Show that the scorecard's held-out networks are competent, and unlike each other.

python benchmarks/strangers.py [GAME ...]
"""

import sys

import numpy as np

from fourfold.agents import make_agent
from fourfold.agents.pretrained import STRANGERS
from fourfold.envs import Positions
from fourfold.training import evaluate
from fourfold.training.evaluation.scorecards.protocol import protocol

SEED = 1000
GAMES_BY_OPPONENT = dict.fromkeys([*STRANGERS, "heuristic"], 600) | {"minimax:1": 120}


def same_moves(game: str) -> list[float]:
    """Return, for each network, how often another one picks its move in games among them."""
    records = []
    for pair in (STRANGERS[:2], STRANGERS[2:]):
        evaluate(*pair, game, 40, SEED, on_game=records.append)
    played = [record.replay()[record.opening_moves : -1] for record in records]
    positions = Positions.concatenate(played)
    moves = np.array([make_agent(name, game).act_on(positions, SEED) for name in STRANGERS])

    fractions = []
    for chosen in moves:
        agreements = (moves == chosen).mean(axis=1)
        fractions.append((agreements.sum() - 1) / (len(moves) - 1))  # Leave out itself.
    return fractions


def scores(name: str, game: str) -> list[str]:
    """Return a network's score against each opponent, with an empty cell for itself."""
    return [
        "" if opponent == name else f"{evaluate(name, opponent, game, games, SEED).score:.2f}"
        for opponent, games in GAMES_BY_OPPONENT.items()
    ]


print("| game | stranger | 1 | 2 | 3 | 4 | `heuristic` | `minimax:1` | same move |")
print("| --- " * 9 + "|")
for game in sys.argv[1:] or protocol().scenarios:
    for name, same in zip(STRANGERS, same_moves(game), strict=True):
        title = game.rpartition(":")[2] if name == STRANGERS[0] else ""
        cells = [title, name[-1], *scores(name, game), f"{same:.0%}"]
        print(f"| {' | '.join(cells)} |", flush=True)
