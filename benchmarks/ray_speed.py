"""Time training on a Ray that runs on this machine, with two cores.

    pip install '.[ray]' && .ci/offline python benchmarks/ray_speed.py [TABLE ...]

The table `backends` compares Ray with threads, `actors` finds how many actors a driver keeps up
with, and `learners` compares two learners with one.
"""

import argparse
import itertools
import pickle
import statistics
import time
from typing import Any

import numpy as np
import ray
import torch

from fourfold.agents.networks.model_file import weights_of
from fourfold.core.checks import check_choice
from fourfold.core.console import console, progress_bar
from fourfold.core.tables import print_table
from fourfold.core.threads import ThreadPool
from fourfold.training import Trajectories, load_config
from fourfold.training.alphazero import AlphaZero
from fourfold.training.alphazero.algorithm import examples_of
from fourfold.training.cluster.connection import connected
from fourfold.training.runs.preparation import prepare, settled

CORES = 2
ACTORS = 32
ROUNDS = 5
ROUND_SECONDS = 2
WARM_ITERATIONS = 8  # By then games are ending, and the learner has work.
GAMES = ["connect_four", "four_by_four:duel"]
CLUSTER_CONFIGS = ["connect_four_cluster", "four_by_four_duel_cluster"]


def compare(game: str, algorithm: str) -> list[str]:
    """Return the row that compares the default config on the two backends, which take turns."""
    settings = {"algorithm": algorithm, "threads": CORES}
    configs = (load_config(game, settings | {"backend": name}) for name in ("local", "ray"))
    trainers = [(prepare(settled(config))[1], itertools.count(), []) for config in configs]
    sent = games = 0
    for trainer, iterations, _ in trainers * WARM_ITERATIONS:
        trainer.iterate(next(iterations), 0)
    for trainer, iterations, rates in trainers * ROUNDS:
        time.sleep(0.3)  # Jobs that actors still have would slow the other backend.
        trainer.iterate(next(iterations), 0)  # And their results would come free.
        positions = 0
        began = time.perf_counter()
        while time.perf_counter() - began < ROUND_SECONDS:
            metrics = trainer.iterate(next(iterations), 0)
            positions += metrics["new_positions"]
            if "bytes_received" in metrics:
                sent += metrics["bytes_received"]
                games += metrics["new_games"]
        rates.append(positions / (time.perf_counter() - began))
    local, remote = (statistics.median(rates) for *_, rates in trainers)
    return [game, algorithm, f"{local:,.0f}", f"{remote / local:.2f}", f"{sent / games:,.0f}"]


def capacity(name: str) -> list[str]:
    """Return the row that compares one of `ACTORS` with all of the driver's work for them."""
    selfplay = load_config(name).selfplay
    one_actor = {"backend": "local", "threads": 1, "selfplay.games": selfplay.games // ACTORS}
    network, actor = prepare(settled(load_config(name, one_actor)))
    # A driver needs an actor to start, which then stays idle.
    drivers = {
        threads: AlphaZero(load_config(name, {"threads": threads, "actors": 1}), network)
        for threads in (1, CORES)
    }
    positions = selfplay.games * selfplay.moves
    sent = []

    def play() -> None:
        sent.append(pickle.dumps(actor.collector._play((0,))[0]))

    def learn(threads: int) -> None:
        ray.put(weights_of(network))
        latest = itertools.islice(itertools.cycle(sent[-WARM_ITERATIONS:]), ACTORS)
        games = Trajectories.concatenate([*map(pickle.loads, latest)])
        drivers[threads].buffer.add(examples_of(games, selfplay.value_lambda))
        with ThreadPool(threads) as pool:
            drivers[threads]._learn(0, 0, pool)

    for _ in range(2 * WARM_ITERATIONS):
        play()
    rounds = []
    for _ in range(1 + ROUNDS):
        playing = rate(positions // ACTORS, play)
        learning = [rate(positions, learn, threads) for threads in drivers]
        rounds.append([playing, *learning])
    playing, one_thread, two_threads = np.median(rounds[1:], axis=0)
    figures = [playing, one_thread, two_threads, one_thread / playing, two_threads / playing]
    return [name, *(f"{figure:,.0f}" for figure in figures)]


def learners(name: str, batch: int) -> list[str]:
    """Return the row that compares learning on one thread, on two, and by two learners."""
    sizes = {"learner.batch_size": batch, "selfplay.games": 512, "selfplay.moves": 8}
    sizes |= {"learner.reuse": 16 * batch / 4096, "selfplay.simulations": 2}  # 16 steps a round.
    network, player = prepare(settled(load_config(name, sizes | {"backend": "local"})))
    examples = [
        examples_of(player.collector.collect(iteration), 1) for iteration in range(WARM_ITERATIONS)
    ]

    drivers = []
    for threads, count in [(1, 1), (CORES, 1), (1, CORES)]:
        # A driver on Ray holds a CPU for its actor, so only one can be there.
        if count > 1:
            placement = {"threads": threads, "backend": "ray", "actors": 1, "learners": count}
        else:
            placement = {"threads": threads, "backend": "local"}
        driver = AlphaZero(load_config(name, sizes | placement), network)
        driver.learner.threads = threads
        for part in examples:
            driver.buffer.add(part)
        drivers.append(driver)

    def learn(driver: AlphaZero) -> None:
        with ThreadPool(driver.config.threads) as pool:
            assert driver._learn(0, 0, pool).get("learners", 1) == driver.config.learners

    rounds = [[rate(16 * batch, learn, driver) for driver in drivers] for _ in range(1 + ROUNDS)]
    rates = np.array(rounds[1:])  # (rounds, drivers). The first round only warms up.
    ratios = [f"{ratio:.2f}" for ratio in np.median(rates[:, 1:] / rates[:, :1], axis=0)]
    megabytes = sum(parameter.nbytes for parameter in network.parameters()) / 1e6
    return [name, str(batch), f"{megabytes:.1f}", f"{np.median(rates[:, 0]):,.0f}", *ratios]


def rate(count: int, work: Any, *arguments: Any) -> float:
    """Call `work` once, and return `count` divided by the seconds that it took."""
    began = time.perf_counter()
    work(*arguments)
    return count / (time.perf_counter() - began)


TABLES: dict[str, Any] = {
    "backends": (
        compare,
        [*itertools.product(GAMES, ["alphazero", "ppo"])],
        ["game", "algorithm", "local", "Ray beside it", "bytes a game"],
    ),
    "actors": (
        capacity,
        [(name,) for name in CLUSTER_CONFIGS],
        ["config", "an actor", "driver, 1 thread", "2 threads", "actors fed by 1", "by 2"],
    ),
    "learners": (
        learners,
        [
            ("connect_four", 1024),
            *((name, 4096) for name in CLUSTER_CONFIGS),
            ("connect_four_resnet", 256),
        ],
        ["config", "batch", "MB", "one thread", "two threads beside it", "two learners"],
    ),
}


def main() -> None:
    """Print the tables that the command line asks for."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", default=[*TABLES], help=", ".join(TABLES))
    torch.set_num_threads(1)
    for name in parser.parse_args().tables:
        measure, cases, *rows = TABLES[check_choice("table", name, TABLES)]
        with progress_bar(console(stderr=True), "Timing", len(cases)) as show:
            for case in cases:
                with connected(None):
                    rows.append(measure(*case))
                show(advance=1)
        print_table(console(), "Positions a second", rows)


if __name__ == "__main__":
    main()
