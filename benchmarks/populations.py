"""What a population costs, and what it gains.

    python benchmarks/populations.py speed
    python benchmarks/populations.py gain [MODE ...]

`speed` trains on one core against one network, and against a hundred. For `gain`, `pretrained:2`
goes on for a minute by each method, and then meets the scorecard's strangers.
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
from fourfold.envs import get_game
from fourfold.training import evaluate, load_config, train
from fourfold.training.config_files import configs_as_in, override
from fourfold.training.experiments.plan import read_plan

CONFIGS = {
    "four_by_four_duel_plain": "four_by_four:good_neighbour",
    "four_by_four_good_neighbour_alphazero": "four_by_four:good_neighbour",
    "connect_four_ppo": "connect_four",
}
MODES = ["good_neighbour", "free_for_all_3", "free_for_all_4", "teams"]
START, RECIPE = "pretrained:2", "four_by_four_teams_pretrained"
SEEDS, GAMES = (0, 1, 2), 2400
BRIEF = {"threads": 1, "minutes": 1, "evaluation.games": 0, "evaluation.final_games": 0}


def speed(name: str, game: str, folder: Path) -> list[str]:
    config, teams, core = load_config(name), {}, [min(os.sched_getaffinity(0))]
    for count in (1, 100):
        for seed in range(count):
            network = make_network(game, kind=config.network.kind, seed=seed)
            save_model(network, folder / str(count) / f"{seed}.safetensors")
        others = {"current": 0, "fixed": 1, "agents": [str(folder / str(count))]}
        teams[count] = [Trainee(name, {"game": game, "threads": 1, "opponents": others}, core)]
    rates = race(teams, 20)
    medians = (f"{statistics.median(each):,.0f}" for each in rates.values())
    return [name, *medians, f"{ratio(rates[100], rates[1]):.2f}"]


def gain(mode: str, folder: Path) -> list[list[str]]:
    game, population = get_game(f"four_by_four:{mode}"), str(folder / "population")
    for seed, recipe in enumerate(read_plan("good_neighbour_population").variants, 101):
        own = BRIEF | {"game": game.name, "seed": seed}
        train(override(recipe.config, own), Path(population, recipe.folder), quiet=True)

    has_partners = game.seats > game.sides
    against = {"current": 0, "fixed": 1, "agents": [population]}
    methods: dict[str, Any] = {
        "self-play": {},
        "population": {"partner": population} if has_partners else against,
    }

    def scores(agent: Any) -> tuple[float, float]:
        """With the strangers, and against `pretrained:2`."""
        matches = (
            evaluate(agent, START, game, GAMES, partner=each)
            if has_partners
            else evaluate(agent, each, game, GAMES)
            for each in STRANGERS
        )
        strangers = statistics.mean(each.score for each in matches)
        return strangers, evaluate(agent, START, game, GAMES).score

    rows = [[mode, "none", *(f"{each:.3f}" for each in scores(START)), ""]]
    for method, others in methods.items():
        own = BRIEF | {"start_from": START, "opponents": others}
        own |= {"game": game.name, "learner.learning_rate": 0.001}
        with configs_as_in("0.1"):  # The recipe that it was trained by.
            configs = [load_config(RECIPE, own | {"seed": seed}) for seed in SEEDS]
        found = [scores(train(it, folder / f"{method}-{it.seed}", quiet=True)) for it in configs]
        means = (f"{statistics.mean(each):.3f}" for each in zip(*found, strict=True))
        rows.append([mode, method, *means, " ".join(f"{each[0]:.3f}" for each in found)])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["speed", "gain"])
    parser.add_argument("modes", nargs="*", default=MODES)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if given.what == "speed":
            rows = [["config", "against 1", "against 100", "ratio"]]
            rows += [speed(*each, Path(folder, each[0])) for each in CONFIGS.items()]
            print_table(console(), "Positions a second", rows)
        for mode in given.modes if given.what == "gain" else []:
            head = ["mode", "method", "strangers", START, "strangers, by seed"]
            print_table(console(), "Scores", [head, *gain(mode, Path(folder, mode))])


if __name__ == "__main__":
    main()
