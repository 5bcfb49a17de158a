"""Measure strength, training from scratch unless the suite is `pretrained`.

    python benchmarks/strength.py SUITE [GAME ...] [--seeds ...] [--pons FOLDER] [--out FOLDER]

Training needs the machine to itself. Finished runs and their figures are kept in --out, so the
script can be stopped and started again.
"""

import argparse
import json
import shutil
import statistics
from pathlib import Path
from typing import Any, NamedTuple

from pons import PONS, pons_files

from fourfold.agents import Agent, make_agent
from fourfold.agents.pretrained import STRANGERS
from fourfold.agents.registry import with_threads
from fourfold.core.console import console
from fourfold.core.tables import print_table
from fourfold.training import accuracy, evaluate, load_config, train

MATCH_SEED = 1000  # Not one that training plays its own matches with.


class Measure(NamedTuple):
    """One thing to measure about a network: its score in a match, or its mistake rate."""

    search: str
    opponent: str | None  # None for the mistake rate.
    games: int
    network: str | None = None  # In place of the suite's own.


class Figure(NamedTuple):
    """The result of a measurement, as a number and as text."""

    value: float
    text: str
    details: str


class Suite(NamedTuple):
    """The settings to train with, and what to measure in each game."""

    settings: dict[str, Any] | None  # None for the shipped models.
    measures: dict[str, list[Measure]]  # By game, or by the name of a config.


FIRST = "pretrained:1"
SECOND = "pretrained:2"
THIRD = "pretrained:3"
WITH_TWO_SIDES = [Measure("", SECOND, 4000), Measure("", FIRST, 4000)]
AMONG_OTHERS = [
    *(Measure("", opponent, 6000) for opponent in (*STRANGERS, SECOND, FIRST)),
    *(Measure("", opponent, 6000, SECOND) for opponent in STRANGERS),
]

SUITES = {
    "five_minutes": Suite(
        {"minutes": 5},
        {
            "connect_four": [Measure("", None, 0), Measure("@600", None, 0)],
            "four_by_four:duel": [Measure("", SECOND, 4000)],
            "four_by_four:teams": [Measure("", SECOND, 4000)],
        },
    ),
    "bare": Suite(
        {},
        {
            "connect_four_bare": [
                Measure("", None, 0),
                Measure("@600", None, 0),
            ],
            "four_by_four_duel_bare": [
                Measure("", "minimax:3", 1000),
                Measure("", FIRST, 2000),
            ],
        },
    ),
    "pretrained": Suite(
        None,
        {
            "connect_four": [
                Measure("", None, 0),
                Measure("@100", None, 0),
                Measure("@800", None, 0),
                Measure("@3200", None, 0),
                Measure("", None, 0, THIRD),
                Measure("@800", None, 0, THIRD),
                Measure("", None, 0, SECOND),
                Measure("@800", None, 0, SECOND),
                Measure("", None, 0, FIRST),
                Measure("", THIRD, 4000),
                *WITH_TWO_SIDES,
            ],
            "four_by_four:duel": [Measure("", THIRD, 20_000), *WITH_TWO_SIDES],
            "four_by_four:teams": WITH_TWO_SIDES,
            "four_by_four:good_neighbour": [
                *AMONG_OTHERS,
                Measure("", THIRD, 6000),
                Measure("", "pretrained", 6000, THIRD),
                *(Measure("", opponent, 6000, THIRD) for opponent in (*STRANGERS, SECOND, FIRST)),
                *(Measure("@16", opponent, 1200) for opponent in STRANGERS),
                *(Measure("@64", opponent, 1200) for opponent in STRANGERS),
                *(Measure("@256", opponent, 300) for opponent in STRANGERS),
                Measure("", "random", 6000),
                Measure("", "heuristic", 6000),
                Measure("", "minimax:1", 2400),
            ],
            "four_by_four:free_for_all_3": AMONG_OTHERS,
            "four_by_four:free_for_all_4": AMONG_OTHERS,
        },
    ),
}


def measure(agent: str, game: str, what: Measure, arguments: argparse.Namespace) -> Figure:
    """Play the match, or find the mistake rate, that `what` describes."""

    def made(name: str) -> Agent:
        return with_threads(make_agent(name, game, MATCH_SEED), arguments.threads)

    agent = (what.network or agent) + what.search
    opponent = what.opponent
    if opponent is None:
        files = pons_files(arguments.pons)
        found = accuracy(made(agent), files, seed=MATCH_SEED, worst=0)
        by_set = " ".join(f"{test_set.rate:.1%}" for test_set in found.by_set)
        details = "{:.2%} to {:.2%}; by set {}".format(*found.overall.interval, by_set)
        return Figure(found.overall.rate, f"{found.overall.rate:.2%}", details)
    match = evaluate(made(agent), made(opponent), game, what.games, MATCH_SEED)
    details = "{:.3f} to {:.3f}".format(*match.interval)
    return Figure(match.score, f"{match.score:.3f}", f"{details} against {opponent}")


def benchmark(name: str, arguments: argparse.Namespace) -> list[list[str]]:
    """Return the rows for a game or a config, after training any seeds that are missing."""
    suite = SUITES[arguments.suite]
    measures = suite.measures[name]
    game = load_config(name).game

    def figures(agent: str) -> list[Figure]:
        return [measure(agent, game, what, arguments) for what in measures]

    def trained(seed: int) -> list[Figure]:
        folder = arguments.out / f"{name.replace(':', '_')}-{arguments.suite}-seed{seed}"
        saved = folder / "figures.json"
        if not saved.exists():
            shutil.rmtree(folder, ignore_errors=True)
            settings = {"seed": seed, "threads": arguments.threads, "evaluation.final_games": 0}
            train(load_config(name, suite.settings | settings), folder)
            saved.write_text(json.dumps(figures(str(folder))))
        return [Figure(*fields) for fields in json.loads(saved.read_text())]

    if suite.settings is None:
        runs = [figures("pretrained")]
    else:
        runs = [trained(seed) for seed in arguments.seeds]

    rows = []
    for what, by_seed in zip(measures, zip(*runs, strict=True), strict=True):
        median = statistics.median_low(by_seed)
        seeds = " ".join(figure.text for figure in by_seed)
        title = f"{what.network or 'network'}{what.search}, {what.opponent or 'mistakes'}"
        rows.append([name, title, median.text, seeds, median.details])
    return rows


def main() -> None:
    """Run a suite, and print its table."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("games", nargs="*", metavar="GAME")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--pons", type=Path, default=PONS, help="The folder of Pons' sets.")
    parser.add_argument("--out", type=Path, default=Path("runs/strength"))
    arguments = parser.parse_args()

    rows = [["game", "measure", "median", "seeds", "the median's 95% interval"]]
    games = SUITES[arguments.suite].measures
    for game in arguments.games or games:
        if game not in games:
            parser.error(f"{game} is not in this suite; choose from {', '.join(games)}")
        if not game.startswith("connect_four"):
            rows += benchmark(game, arguments)
        elif pons_files(arguments.pons):
            baseline = measure("minimax:5", "connect_four", Measure("", None, 0), arguments)
            rows += [[game, "minimax:5, mistakes", baseline.text, "", baseline.details]]
            rows += benchmark(game, arguments)
        else:
            print(f"Skipping {game}: Pons' test positions are not in {arguments.pons}")
    print_table(console(), arguments.suite, rows)


if __name__ == "__main__":
    main()
