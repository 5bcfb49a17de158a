"""Show that the scorecard's strangers are competent, and unlike each other.

python benchmarks/strangers.py [GAME ...]
"""

import sys

import numpy as np

from fourfold.agents import make_agent
from fourfold.agents.pretrained import STRANGERS
from fourfold.envs import Positions
from fourfold.training import evaluate
from fourfold.training.evaluation.scorecards.protocol import protocol

GAMES, AGAINST_MINIMAX, SEED = 600, 120, 1000


def same_moves(game: str) -> list[float]:
    """For each stranger, how often another picks its move, in games among them."""
    records = []
    for pair in (STRANGERS[:2], STRANGERS[2:]):
        evaluate(*pair, game, 40, SEED, on_game=records.append)
    met = Positions.concatenate([each.replay()[each.opening_moves : -1] for each in records])
    moves = np.array([make_agent(name, game).act_on(met, SEED) for name in STRANGERS])
    return [((moves == own).mean(axis=1).sum() - 1) / (len(moves) - 1) for own in moves]


print("| game | stranger | 1 | 2 | 3 | 4 | `heuristic` | `minimax:1` | same move |")
print("| --- " * 9 + "|")
for game in sys.argv[1:] or protocol().scenarios:
    for name, same in zip(STRANGERS, same_moves(game), strict=True):
        matches = [
            *((other, GAMES) for other in (*STRANGERS, "heuristic")),
            ("minimax:1", AGAINST_MINIMAX),
        ]
        cells = [
            "" if other == name else f"{evaluate(name, other, game, games, SEED).score:.2f}"
            for other, games in matches
        ]
        title = game.rpartition(":")[2] * (name == STRANGERS[0])
        print(f"| {title} | {name[-1]} | {' | '.join(cells)} | {same:.0%} |", flush=True)
