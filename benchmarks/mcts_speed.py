"""Time `mcts` beside OpenSpiel's C++ MCTSBot with one rollout, on Connect Four and one core.

    pip install '.[bench]' && python benchmarks/mcts_speed.py

Both use an exploration constant of 2, and neither stops early on a solved position.
"""

import statistics
import time
from collections.abc import Callable
from functools import partial

import pyspiel

from fourfold.agents import make_agent
from fourfold.agents.baselines.uct import EXPLORATION
from fourfold.core.console import console
from fourfold.core.tables import print_table
from fourfold.envs import Positions, get_game

OPENINGS = ("", "4453", "44444123", "444441566666")
ROUNDS = 9


def seconds(searches: list[Callable[[], object]]) -> float:
    """Return how long it takes to run all of the searches."""
    began = time.perf_counter()
    for search in searches:
        search()
    return time.perf_counter() - began


def compare(simulations: int) -> list[str]:
    """Return the table's row for searches of this many simulations."""
    game = get_game("connect_four")
    peers_game = pyspiel.load_game("connect_four")
    agent = make_agent(f"mcts:{simulations}", game, seed=0)
    rollouts = pyspiel.RandomRolloutEvaluator(1, 0)
    peer = pyspiel.MCTSBot(peers_game, rollouts, EXPLORATION, simulations, 1000, False, 0, False)

    ours = []
    theirs = []
    for moves in OPENINGS:
        position = Positions.after(game, moves)
        state = peers_game.new_initial_state()
        for action in game.parse_moves(moves):
            state.apply_action(action)
        seen = {"observation": position.observations()[0], "action_mask": position.masks()[0]}
        ours.append(partial(agent.act, seen))
        theirs.append(partial(peer.step, state))

    rounds = [(seconds(ours), seconds(theirs)) for _ in range(1 + ROUNDS)]
    our_times, their_times = zip(*rounds[1:], strict=True)  # The first round only warms up.
    our_rate = len(OPENINGS) * simulations / statistics.median(our_times)
    their_rate = len(OPENINGS) * simulations / statistics.median(their_times)
    ratio = our_rate / their_rate
    return [f"{simulations:,}", f"{our_rate:,.0f}", f"{their_rate:,.0f}", f"{ratio:.2f}"]


if __name__ == "__main__":
    rows = [["simulations", "ours", "OpenSpiel", "ratio"], *map(compare, (1000, 10_000, 100_000))]
    print_table(console(), "Simulations a second.", rows)
