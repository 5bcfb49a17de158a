"""Rate the baselines in each game. It takes a few minutes.

python benchmarks/ladder.py [GAME ...]
"""

import sys

from fourfold.core.console import console
from fourfold.core.tables import print_table
from fourfold.training import tournament
from fourfold.training.reports.tournament_files import rating_rows

# mcts:10 is close enough to random to tie the scale to it.
SHARED = ["mcts:10", "mcts:1000", "heuristic", "minimax:1"]
TWO_SIDES = [*SHARED, "minimax:2", "minimax:3"]
MORE_SIDES = [*SHARED, "paranoid:1", "paranoid:2"]
LADDERS = {
    "connect_four": [*SHARED, "mcts:10000", "minimax:2", "minimax:4", "minimax:8"],
    "four_by_four:duel": TWO_SIDES,
    "four_by_four:teams": TWO_SIDES,
    "four_by_four:good_neighbour": MORE_SIDES,
    "four_by_four:free_for_all_3": MORE_SIDES,
    "four_by_four:free_for_all_4": MORE_SIDES,
}

if __name__ == "__main__":
    for game in sys.argv[1:] or LADDERS:
        result = tournament(LADDERS[game], game, games=200 if game == "connect_four" else 48)
        print_table(console(), f"\n{game}", rating_rows(result))
