"""Time training on a local Ray beside the local backend, and size up what one learner can take.

    pip install '.[ray]' && .ci/offline python benchmarks/ray_speed.py [GAME ...]

Both start from scratch with the game's default config, on two cores, and take turns.
"""

import argparse
import pickle
import statistics
import time

import numpy as np
import torch

from fourfold.agents.networks.model_file import weights_of
from fourfold.core.console import console
from fourfold.core.tables import print_table
from fourfold.training import TrainConfig, load_config
from fourfold.training.alphazero import AlphaZero
from fourfold.training.alphazero.workers import Worker, unpack
from fourfold.training.cluster.connection import connected
from fourfold.training.ppo import PPO
from fourfold.training.runs.preparation import first_network

CORES = 2
ROUNDS = 5
ROUND_SECONDS = 2.5
WARM_ITERATIONS = 8  # By then games are ending, and the learner has work.


def compare(config: TrainConfig) -> list[str]:
    make = AlphaZero if config.algorithm == "alphazero" else PPO
    backends = [config.model_copy(update={"backend": name}) for name in ("local", "ray")]
    algorithms, rates, sent, games = (
        [make(each, first_network(each)) for each in backends],
        [],
        0,
        0,
    )
    for algorithm in algorithms:
        for iteration in range(WARM_ITERATIONS):
            algorithm.iterate(iteration, 0)
    iterations = [WARM_ITERATIONS] * 2
    for index in (0, 1) * ROUNDS:
        time.sleep(0.3)  # Jobs that actors still have would slow the other backend.
        algorithms[index].iterate(iterations[index], 0)  # And their results would come free.
        began, positions = time.perf_counter(), 0
        while time.perf_counter() - began < ROUND_SECONDS:
            iterations[index] += 1
            metrics = algorithms[index].iterate(iterations[index], 0)
            positions += metrics["new_positions"]
            sent, games = (
                sent + metrics.get("bytes_received", 0),
                games + index * metrics["new_games"],
            )
        rates.append(positions / (time.perf_counter() - began))
        iterations[index] += 1
    local, ray = (statistics.median(rates[index::2]) for index in (0, 1))
    weights = len(pickle.dumps(weights_of(algorithms[0].network)))
    row = [config.game, config.algorithm, f"{local:,.0f}", f"{ray:,.0f}", f"{ray / local:.2f}"]
    row += [f"{sent / games:,.0f}", f"{weights / 1e6:.2f}"]
    return row + (capacity(config, algorithms[0]) if make is AlphaZero else [""] * 4)


def capacity(config: TrainConfig, algorithm: AlphaZero) -> list[str]:
    """Games a second: that an actor plays, that the driver takes in, and that it also learns."""
    worker = Worker(algorithm.network, config.selfplay.games // CORES, config.selfplay, 0)
    for _ in range(WARM_ITERATIONS):
        worker.play((0,), None)
    began = time.perf_counter()
    parcels = [pickle.dumps(worker.play((0,), None)) for _ in range(2 * WARM_ITERATIONS)]
    playing, began, games, positions = time.perf_counter() - began, time.perf_counter(), 0, 0
    for parcel in parcels:
        finished = unpack(algorithm.network, pickle.loads(parcel))
        algorithm.buffer.add(finished.examples)
        games, positions = games + len(finished.lengths), positions + len(finished.moves)
    taking_in = time.perf_counter() - began
    steps = round(config.learner.reuse * positions / config.learner.batch_size)
    algorithm.learner.learn(algorithm.buffer, steps, 0, np.random.default_rng(0))
    learning = time.perf_counter() - began
    rates = [f"{games / seconds:,.0f}" for seconds in (playing, taking_in, learning)]
    return [*rates, f"{playing / learning:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("games", nargs="*", default=["connect_four", "four_by_four:duel"])
    torch.set_num_threads(1)
    rows = [["game", "algorithm", "local", "Ray", "ratio", "bytes a game", "MB of weights"]]
    rows[0] += ["actor", "taken in", "learned", "actors fed"]
    for game in parser.parse_args().games:
        for algorithm in ("alphazero", "ppo"):
            settings = {"algorithm": algorithm, "threads": CORES, "actors": CORES}
            with connected(None):
                rows.append(compare(load_config(game, settings)))
    title = (
        "Positions a second (the target is a ratio of 0.8), and then games a second on one core."
    )
    print_table(console(), title, rows)


if __name__ == "__main__":
    main()
