"""Time training on a local Ray: beside threads, the actors that a driver keeps up with, learners.

    pip install '.[ray]' && .ci/offline python benchmarks/ray_speed.py [TABLE ...]

It uses two cores.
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

CORES, ACTORS = 2, 32
ROUNDS, ROUND_SECONDS = 5, 2
WARM_ITERATIONS = 8  # By then games are ending, and the learner has work.
GAMES = ["connect_four", "four_by_four:duel"]
CLUSTER_CONFIGS = ["connect_four_cluster", "four_by_four_duel_cluster"]


def compare(game: str, algorithm: str) -> list[str]:
    """The default config on both backends, which take turns."""
    settings = {"algorithm": algorithm, "threads": CORES}
    configs = (load_config(game, settings | {"backend": name}) for name in ("local", "ray"))
    trainers = [(prepare(settled(config))[1], itertools.count(), []) for config in configs]
    sent = games = 0
    for trainer, iterations, _ in trainers * WARM_ITERATIONS:
        trainer.iterate(next(iterations), 0)
    for trainer, iterations, rates in trainers * ROUNDS:
        time.sleep(0.3)  # Jobs that actors still have would slow the other backend.
        trainer.iterate(next(iterations), 0)  # And their results would come free.
        began, positions = time.perf_counter(), 0
        while time.perf_counter() - began < ROUND_SECONDS:
            metrics = trainer.iterate(next(iterations), 0)
            positions += metrics["new_positions"]
            if "bytes_received" in metrics:
                sent, games = sent + metrics["bytes_received"], games + metrics["new_games"]
        rates.append(positions / (time.perf_counter() - began))
    local, remote = (statistics.median(rates) for *_, rates in trainers)
    return [game, algorithm, f"{local:,.0f}", f"{remote / local:.2f}", f"{sent / games:,.0f}"]


def capacity(name: str) -> list[str]:
    """One of `ACTORS` beside all of the driver's work for them, on one thread and on two."""
    selfplay = load_config(name).selfplay
    share = {"backend": "local", "threads": 1, "selfplay.games": selfplay.games // ACTORS}
    network, actor = prepare(settled(load_config(name, share)))
    # A driver needs an actor to start, which then stays idle.
    drivers = {
        threads: AlphaZero(load_config(name, {"threads": threads, "actors": 1}), network)
        for threads in (1, CORES)
    }
    positions, sent = selfplay.games * selfplay.moves, []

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
    rounds = [
        [rate(positions // ACTORS, play), *(rate(positions, learn, each) for each in drivers)]
        for _ in range(1 + ROUNDS)
    ]
    alone, one, two = np.median(rounds[1:], axis=0)
    return [name, *(f"{each:,.0f}" for each in (alone, one, two, one / alone, two / alone))]


def learners(name: str, batch: int) -> list[str]:
    """Steps on one thread, on two, and by two learners that have one each."""
    sizes = {"learner.batch_size": batch, "selfplay.games": 512, "selfplay.moves": 8}
    sizes |= {"learner.reuse": 16 * batch / 4096, "selfplay.simulations": 2}  # 16 steps a round.
    network, player = prepare(settled(load_config(name, sizes | {"backend": "local"})))
    examples = [examples_of(player.collector.collect(each), 1) for each in range(WARM_ITERATIONS)]
    drivers = []
    for threads, count in [(1, 1), (CORES, 1), (1, CORES)]:
        # A driver on Ray holds a CPU for its actor, so only one can be there.
        on_ray = {"backend": "ray", "actors": 1, "learners": count}
        own = {"threads": threads} | (on_ray if count > 1 else {"backend": "local"})
        drivers.append(driver := AlphaZero(load_config(name, sizes | own), network))
        driver.learner.threads = threads
        for each in examples:
            driver.buffer.add(each)

    def learn(driver: AlphaZero) -> None:
        with ThreadPool(driver.config.threads) as pool:
            assert driver._learn(0, 0, pool).get("learners", 1) == driver.config.learners

    rounds = np.array([[rate(16 * batch, learn, it) for it in drivers] for _ in range(1 + ROUNDS)])
    megabytes = sum(each.nbytes for each in network.parameters()) / 1e6
    ratios = (f"{each:.2f}" for each in np.median(rounds[1:, 1:] / rounds[1:, :1], axis=0))
    return [name, str(batch), f"{megabytes:.1f}", f"{np.median(rounds[1:, 0]):,.0f}", *ratios]


def rate(count: int, work: Any, *arguments: Any) -> float:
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
            *((it, 4096) for it in CLUSTER_CONFIGS),
            ("connect_four_resnet", 256),
        ],
        ["config", "batch", "MB", "one thread", "two threads beside it", "two learners"],
    ),
}


def main() -> None:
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
