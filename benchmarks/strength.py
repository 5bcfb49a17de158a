"""Train from scratch for five minutes with three seeds, and measure each game's targets.

    python benchmarks/strength.py [GAME ...] [--algorithm ppo] [--pons FOLDER] [--out FOLDER]

AlphaZero's four games take about 75 minutes, and PPO's two about 35. They need the machine to
themselves. Finished runs and their figures are kept in --out, so the script can be stopped and
started again.
"""

import argparse
import json
import shutil
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from fourfold.training import accuracy, evaluate, load_config, train
from fourfold.training.display import console, print_table

PONS = Path(__file__).parent.parent.parent / "shared" / "data" / "pons"
MATCH_SEED = 1000  # Not one that training plays its own matches with.


class Measure(NamedTuple):
    search: str
    opponent: str | None  # None for the mistake rate.
    games: int
    target: str


ALPHAZERO = {
    "connect_four": [Measure("", None, 0, "<= 6.5%"), Measure("@600", None, 0, "<= 3.0%")],
    "four_by_four:duel": [
        Measure("", "minimax:2", 400, ">= 0.80"),
        Measure("@128", "minimax:3", 200, ">= 0.90"),
    ],
    "four_by_four:teams": [
        Measure("", "minimax:2", 400, ">= 0.70"),
        Measure("@128", "minimax:3", 200, ">= 0.80"),
    ],
    "four_by_four:good_neighbour": [
        Measure("", "minimax:1", 1200, "above 0.333"),
        Measure("@128", "minimax:1", 1200, ""),
    ],
}
PPO = {
    "connect_four": [Measure("", None, 0, "<= 6.0%")],
    "four_by_four:duel": [Measure("", "minimax:2", 400, ">= 0.85")],
}
MEASURES = {"alphazero": ALPHAZERO, "ppo": PPO}


def mistake_rate(agent: str, pons: Path, seed: int) -> float:
    return accuracy(agent, sorted(pons.glob("*.moves")), seed=seed, worst=0).overall.rate


def measure(agent: str, game: str, what: Measure, pons: Path) -> list[float]:
    """The figure, followed by its interval and the margin of points if it is a score."""
    if what.opponent is None:
        return [mistake_rate(agent + what.search, pons, MATCH_SEED)]
    match = evaluate(agent + what.search, what.opponent, game, what.games, MATCH_SEED)
    return [match.score, *match.interval, match.mean_margin]


def describe(figures: list[float]) -> str:
    if len(figures) == 1:
        return f"{figures[0]:.2%}"
    return "{:.3f} ({:.2f}-{:.2f}) {:+.1f}".format(*figures)


def kept(path: Path, compute: Callable[[], list[list[float]]]) -> list[list[float]]:
    if not path.exists():
        path.write_text(json.dumps(compute()))
    return json.loads(path.read_text())


def benchmark(game: str, arguments: argparse.Namespace) -> list[list[str]]:
    algorithm, measures = arguments.algorithm, MEASURES[arguments.algorithm][game]
    stem = f"{game.replace(':', '_')}-{algorithm}-{arguments.minutes:g}min"

    def figures(agent: str) -> list[list[float]]:
        return [measure(agent, game, what, arguments.pons) for what in measures]

    def trained(seed: int) -> list[list[float]]:
        folder = arguments.out / f"{stem}-seed{seed}"
        if not (folder / "results.json").exists():
            shutil.rmtree(folder, ignore_errors=True)
            settings = {
                "minutes": arguments.minutes,
                "seed": seed,
                "threads": 2,
                "algorithm": algorithm,
            }
            train(load_config(game, settings | {"evaluation.final_games": 0}), folder)
        return figures(str(folder))

    runs = [
        kept(arguments.out / f"{stem}-seed{seed}.json", lambda seed=seed: trained(seed))
        for seed in arguments.seeds
    ]
    untrained = kept(arguments.out / f"{stem}-untrained.json", lambda: figures("untrained"))
    return [
        [
            game,
            f"network{what.search}, {what.opponent or 'mistakes'}",
            what.target,
            describe(statistics.median_low(run[index] for run in runs)),
            " ".join(describe(run[index]).split()[0] for run in runs),
            describe(untrained[index]),
        ]
        for index, what in enumerate(measures)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("games", nargs="*", metavar="GAME")
    parser.add_argument("--algorithm", choices=MEASURES, default="alphazero")
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--pons", type=Path, default=PONS, help="the folder of *.moves files")
    parser.add_argument("--out", type=Path, default=Path("runs/strength"))
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)

    rows = [["game", "measure", "target", "median", "seeds", "untrained"]]
    games = MEASURES[arguments.algorithm]
    for game in arguments.games or games:
        if game not in games:
            parser.error(f"{game} has no targets; choose from {', '.join(games)}")
        if game != "connect_four":
            rows += benchmark(game, arguments)
        elif any(arguments.pons.glob("*.moves")):
            baseline = describe([mistake_rate("minimax:5", arguments.pons, MATCH_SEED)])
            rows += [[game, "minimax:5, mistakes", "<= 7.3%", baseline, "", ""]]
            rows += benchmark(game, arguments)
        else:
            print(f"Skipping connect_four: Pons' test positions are not in {arguments.pons}")
    title = "Scores are followed by their 95% interval and the mean margin of points."
    print_table(console(), title, rows, text_columns=3)


if __name__ == "__main__":
    main()
