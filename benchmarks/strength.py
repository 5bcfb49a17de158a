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
    search: str
    opponent: str | None  # None for the mistake rate.
    games: int
    network: str | None = None  # In place of the suite's own.


class Figure(NamedTuple):
    value: float
    text: str
    details: str


class Suite(NamedTuple):
    settings: dict[str, Any] | None  # None for the shipped models.
    measures: dict[str, list[Measure]]  # By game, or by the name of a config.


FIRST, SECOND = "pretrained:1", "pretrained:2"
WITH_TWO_SIDES = [Measure("", SECOND, 4000), Measure("", FIRST, 4000)]
AMONG_OTHERS = [
    *(Measure("", each, 6000) for each in (*STRANGERS, SECOND, FIRST)),
    *(Measure("", each, 6000, SECOND) for each in STRANGERS),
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
                Measure("", None, 0, SECOND),
                Measure("@800", None, 0, SECOND),
                Measure("", None, 0, FIRST),
                *WITH_TWO_SIDES,
            ],
            "four_by_four:duel": WITH_TWO_SIDES,
            "four_by_four:teams": WITH_TWO_SIDES,
            "four_by_four:good_neighbour": [
                *AMONG_OTHERS,
                *(Measure(search, each, 1200) for search in ("@16", "@64") for each in STRANGERS),
                *(Measure("@256", each, 300) for each in STRANGERS),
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
    def made(name: str) -> Agent:
        return with_threads(make_agent(name, game, MATCH_SEED), arguments.threads)

    agent, opponent = (what.network or agent) + what.search, what.opponent
    if opponent is None:
        files = pons_files(arguments.pons)
        found = accuracy(made(agent), files, seed=MATCH_SEED, worst=0)
        by_set = " ".join(f"{each.rate:.1%}" for each in found.by_set)
        details = "{:.2%} to {:.2%}; by set {}".format(*found.overall.interval, by_set)
        return Figure(found.overall.rate, f"{found.overall.rate:.2%}", details)
    match = evaluate(made(agent), made(opponent), game, what.games, MATCH_SEED)
    details = "{:.3f} to {:.3f}".format(*match.interval)
    return Figure(match.score, f"{match.score:.3f}", f"{details} against {opponent}")


def benchmark(name: str, arguments: argparse.Namespace) -> list[list[str]]:
    settings, measures = SUITES[arguments.suite].settings, SUITES[arguments.suite].measures[name]
    game = load_config(name).game

    def figures(agent: str) -> list[Figure]:
        return [measure(agent, game, what, arguments) for what in measures]

    def trained(seed: int) -> list[Figure]:
        folder = arguments.out / f"{name.replace(':', '_')}-{arguments.suite}-seed{seed}"
        if not (kept := folder / "figures.json").exists():
            shutil.rmtree(folder, ignore_errors=True)
            own = {"seed": seed, "threads": arguments.threads, "evaluation.final_games": 0}
            train(load_config(name, settings | own), folder)
            kept.write_text(json.dumps(figures(str(folder))))
        return [Figure(*each) for each in json.loads(kept.read_text())]

    runs = [figures("pretrained")] if settings is None else list(map(trained, arguments.seeds))
    rows = []
    for what, by_seed in zip(measures, zip(*runs, strict=True), strict=True):
        median, seeds = statistics.median_low(by_seed), " ".join(each.text for each in by_seed)
        title = f"{what.network or 'network'}{what.search}, {what.opponent or 'mistakes'}"
        rows.append([name, title, median.text, seeds, median.details])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("games", nargs="*", metavar="GAME")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--pons", type=Path, default=PONS, help="the folder of Pons' sets")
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
