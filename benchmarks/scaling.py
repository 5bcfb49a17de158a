"""How training grows with the cores: what this machine has, measured, and more, estimated.

    python benchmarks/scaling.py [GAME ...]

Each count of threads gets the settings that a run with it recommends. Its serial share is measured
with that many threads, on whatever cores there are. It needs Linux, and takes some fifteen minutes.
"""

import argparse
import os
import time
from typing import Any

import torch
from serial_share import ALONE, LOCKED, sampling
from trainee import WARM_ITERATIONS, Trainee, race, ratio

from fourfold.core.console import console, progress_bar
from fourfold.core.tables import print_table
from fourfold.core.threads import available_cores
from fourfold.training import load_config
from fourfold.training.runs.preparation import prepare, settled

ALGORITHMS = ("alphazero", "ppo")


def recommended(game: str, algorithm: str, threads: int) -> dict[str, Any]:
    settings = {"algorithm": algorithm, "threads": threads}
    trainer: Any = prepare(settled(load_config(game, settings)))[1]
    return settings | trainer.advice


def serial_shares(game: str, settings: dict[str, Any], seconds: float) -> tuple[float, float]:
    """Of the CPU time of some iterations: that under the GIL, and the rest that one thread does."""
    trainer, iteration, positions = prepare(settled(load_config(game, settings)))[1], 0, 0
    wanted = trainer.config.selfplay.games * trainer.config.selfplay.moves
    while iteration < WARM_ITERATIONS and positions < wanted:  # Until the learner has all its work.
        positions, iteration = (
            trainer.iterate(iteration, 0).get("buffer_size", wanted),
            iteration + 1,
        )
    with sampling() as samples:
        began = time.perf_counter()
        while time.perf_counter() - began < seconds:
            trainer.iterate(iteration := iteration + 1, 0)
    return samples[LOCKED] / samples.sum(), samples[ALONE] / samples.sum()


def measured(game: str, algorithm: str, counts: list[int], rounds: int) -> list[list[str]]:
    cores, alone = sorted(os.sched_getaffinity(0)), {"algorithm": algorithm, "threads": 1}
    teams = {(1, "threads"): [Trainee(game, alone, cores[:1])]}
    for count in counts:
        teams[count, "threads"] = [
            Trainee(game, recommended(game, algorithm, count), cores[:count])
        ]
    teams[2, "processes"] = [Trainee(game, alone, [core]) for core in cores[:2]]
    rates = race(teams, rounds)
    one = rates.pop((1, "threads"))
    return [
        [game, algorithm, f"{count} {kind}", f"{ratio(each, one):.2f}"]
        for (count, kind), each in rates.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("games", nargs="*", default=["connect_four", "four_by_four:duel"])
    parser.add_argument("--threads", type=int, nargs="*", default=[8, 16, 64])
    parser.add_argument("--rounds", type=int, default=30, help="of an iteration each; 0 skips them")
    parser.add_argument("--seconds", type=float, default=6, help="for each serial share")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    runs = [(game, algorithm) for game in arguments.games for algorithm in ALGORITHMS]

    rows = [
        [
            "game",
            "algorithm",
            "threads",
            "games",
            "batch",
            "GIL",
            "one thread",
            "serial",
            "estimate",
        ]
    ]
    cases = [(*run, threads) for run in runs for threads in arguments.threads]
    with progress_bar(console(stderr=True), "Sampling", len(cases)) as show:
        for game, algorithm, threads in cases:
            config = load_config(game, settings := recommended(game, algorithm, threads))
            shares = serial_shares(game, settings, arguments.seconds)
            sizes = threads, config.selfplay.games, config.learner.batch_size
            speed_up = 1 / (sum(shares) + (1 - sum(shares)) / threads)
            percents = (f"{each:.1%}" for each in (*shares, sum(shares)))
            rows.append([game, algorithm, *map(str, sizes), *percents, f"{speed_up:.1f}"])
            show(advance=1)
    title = "Serial shares, measured, and the speed-ups that Amdahl's law estimates"
    print_table(console(), title, rows)

    counts = [count for count in sorted({2, *arguments.threads}) if 1 < count <= available_cores()]
    if counts and arguments.rounds:
        rows = [["game", "algorithm", "cores", "speed-up"]]
        rows += [row for run in runs for row in measured(*run, counts, arguments.rounds)]
        print_table(console(), "Speed-ups, measured", rows)


if __name__ == "__main__":
    main()
