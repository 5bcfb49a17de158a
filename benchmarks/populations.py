"""Measure what training against a population costs, and what it gains.

    python benchmarks/populations.py speed
    python benchmarks/populations.py gain [MODE ...]

`speed` trains on one core against one network, and against a hundred. `gain` trains `pretrained:3`
for one more minute by each method, and then scores it with the scorecard's held-out networks.
"""

import argparse
import os
import statistics
import tempfile
from pathlib import Path
from typing import Any

from trainee import Trainee, race, ratio

from fourfold.agents import make_network, save_model
from fourfold.agents.pretrained import STRANGERS
from fourfold.core.console import console
from fourfold.core.tables import print_table
from fourfold.envs import Game, get_game
from fourfold.training import evaluate, load_config, train
from fourfold.training.config_files import override
from fourfold.training.experiments.plan import read_plan

CONFIGS = {
    "four_by_four_duel_plain": "four_by_four:good_neighbour",
    "four_by_four_good_neighbour_alphazero": "four_by_four:good_neighbour",
    "connect_four_ppo": "connect_four",
}
MODES = ["good_neighbour", "free_for_all_3", "free_for_all_4", "teams"]
START = "pretrained:3"
SEEDS = (0, 1, 2)
GAMES = 2400
BRIEF = {
    "threads": 1,
    "minutes": 1,
    "clock": "cpu",
    "evaluation.games": 0,
    "evaluation.final_games": 0,
}


def speed(name: str, game: str, folder: Path) -> list[str]:
    """Return the row with a config's training speed against 1 network and against 100."""
    config = load_config(name)
    core = [min(os.sched_getaffinity(0))]
    teams = {}
    for count in (1, 100):
        population = folder / str(count)
        for seed in range(count):
            network = make_network(game, kind=config.network.kind, seed=seed)
            save_model(network, population / f"{seed}.safetensors")
        opponents = {"current": 0, "fixed": 1, "agents": [str(population)]}
        teams[count] = [Trainee(name, {"game": game, "threads": 1, "opponents": opponents}, core)]
    rates = race(teams, 20)
    medians = [f"{statistics.median(by_round):,.0f}" for by_round in rates.values()]
    return [name, *medians, f"{ratio(rates[100], rates[1]):.2f}"]


def scores(agent: Any, game: Game) -> tuple[float, float]:
    """Return an agent's mean score with the held-out networks, and its score against `START`."""
    if game.seats > game.sides:
        matches = [evaluate(agent, START, game, GAMES, partner=name) for name in STRANGERS]
    else:
        matches = [evaluate(agent, name, game, GAMES) for name in STRANGERS]
    held_out = statistics.mean(match.score for match in matches)
    return held_out, evaluate(agent, START, game, GAMES).score


def gain(mode: str, folder: Path) -> list[list[str]]:
    """Train a small population, and return a row of scores for each method of training on."""
    game = get_game(f"four_by_four:{mode}")
    population = str(folder / "population")
    for seed, recipe in enumerate(read_plan("good_neighbour_population").variants, 101):
        settings = BRIEF | {"game": game.name, "seed": seed}
        train(override(recipe.config, settings), Path(population, recipe.folder), quiet=True)

    if game.seats > game.sides:
        with_population = {"partner": population}
    else:
        with_population = {"current": 0, "fixed": 1, "agents": [population]}
    methods: dict[str, Any] = {"self-play": {}, "population": with_population}

    rows = [[mode, "none", *(f"{score:.3f}" for score in scores(START, game)), ""]]
    for method, opponents in methods.items():
        settings = BRIEF | {"start_from": START, "opponents": opponents}
        settings |= {"learner.learning_rate": 0.001}
        configs = [load_config(game.name, settings | {"seed": seed}) for seed in SEEDS]
        scores_by_seed = []
        for config in configs:
            run = train(config, folder / f"{method}-{config.seed}", quiet=True)
            scores_by_seed.append(scores(run, game))

        held_out, against_start = zip(*scores_by_seed, strict=True)
        means = [f"{statistics.mean(column):.3f}" for column in (held_out, against_start)]
        rows.append([mode, method, *means, " ".join(f"{score:.3f}" for score in held_out)])
    return rows


def main() -> None:
    """Print the tables that the command line asks for."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["speed", "gain"])
    parser.add_argument("modes", nargs="*", default=MODES)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.what == "speed":
            rows = [["config", "against 1", "against 100", "ratio"]]
            rows += [speed(name, game, Path(folder, name)) for name, game in CONFIGS.items()]
            print_table(console(), "Positions a second", rows)
        else:
            headings = ["mode", "method", "held-out", START, "held-out, by seed"]
            for mode in arguments.modes:
                print_table(console(), "Scores", [headings, *gain(mode, Path(folder, mode))])


if __name__ == "__main__":
    main()
