"""Time the environments against other libraries' environments, on one core.

    pip install '.[bench]' && python benchmarks/env_speed.py

All play random legal moves, with an observation and a mask at every step. The contestants take
turns for several rounds, and each figure is the median of its rounds.
"""

import argparse
import copy
import os
import random
import statistics
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from fourfold.agents.gym_envs import GymVectorEnv
from fourfold.core.console import console, progress_bar
from fourfold.core.tables import print_table
from fourfold.envs import BatchEnv, connect_four_v0, four_by_four_v0

BATCH = 4096
LARGE_BATCH = {"connect_four": 131_072, "four_by_four:duel": 65_536}
PGX_BATCHES = (256, 1024, 4096, 16_384)
WARM_STEPS = 300  # Until the games are spread over all their stages.
SCRIPTED_STEPS = 300
MODES = ("duel", "good_neighbour", "teams")

Work = Callable[[], int]
"""A function that plays for a moment, and returns how many moves it made."""


def aec_game(env: Any) -> Work:
    """Return work that plays one game in a PettingZoo environment."""

    def play() -> int:
        env.reset()
        moves = 0
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                break
            legal = observation["action_mask"].nonzero()[0]
            env.step(int(legal[int(random.random() * len(legal))]))
            moves += 1
        return moves

    return play


def open_spiel_game() -> Work:
    """Return work that plays one game of Connect Four in OpenSpiel."""
    from open_spiel.python import rl_environment

    env = rl_environment.Environment("connect_four")

    def play() -> int:
        step = env.reset()
        moves = 0
        while not step.last():
            legal = step.observations["legal_actions"][step.observations["current_player"]]
            step = env.step([legal[int(random.random() * len(legal))]])
            moves += 1
        return moves

    return play


def pgx_step(games: int) -> Work:
    """Return work that takes ten steps in a batch of Pgx's Connect Four games."""
    import jax
    import jax.numpy as jnp
    import pgx
    from pgx.experimental import auto_reset

    env = pgx.make("connect_four")

    @jax.jit
    def advance(state: Any, key: Any) -> tuple[Any, Any]:
        key, for_moves, for_resets = jax.random.split(key, 3)
        # One number for each game, which is cheaper than jax.random.categorical.
        ranks = jax.random.uniform(for_moves, (games,)) * state.legal_action_mask.sum(axis=1)
        actions = jnp.argmax(state.legal_action_mask.cumsum(axis=1) > ranks[:, None], axis=1)
        step = jax.vmap(auto_reset(env.step, env.init))
        return step(state, actions, jax.random.split(for_resets, games)), key

    first_key = jax.random.PRNGKey(0)
    carried = jax.vmap(env.init)(jax.random.split(first_key, games)), first_key

    def play() -> int:
        nonlocal carried
        for _ in range(10):
            carried = advance(*carried)
        carried[0].observation.block_until_ready()
        return 10 * games

    return play


def batch_step(name: str, games: int, threads: int = 1) -> Work:
    """Return work that takes one step in a `BatchEnv`."""
    batch = BatchEnv(name, games, seed=0, threads=threads)
    step = batch.reset()

    def play() -> int:
        nonlocal step
        step = batch.step(batch.sample_actions())
        return games

    for _ in range(WARM_STEPS):
        play()
    return play


def vector_step(name: str, games: int) -> Work:
    """Return work that steps Gymnasium's vector environment against `random`.

    Only the learner's moves count. They are sampled in advance, and replayed from the same seed.
    """
    env = GymVectorEnv(name, games, opponent="random", autoreset_mode="same_step")
    generator = np.random.default_rng(0)
    _, infos = env.reset(seed=0)
    script = []
    for step in range(WARM_STEPS + SCRIPTED_STEPS):
        if step == WARM_STEPS:
            start = copy.copy(env)
        masks = infos["action_mask"]
        script.append((generator.random(masks.shape, np.float32) + masks).argmax(axis=1))
        infos = env.step(script[-1])[-1]

    def play() -> int:
        env = copy.copy(start)
        for actions in script[WARM_STEPS:]:
            _held = env.step(actions)
        return games * SCRIPTED_STEPS

    return play


def fill_outputs(name: str, games: int) -> Work:
    """Return work that only fills fresh arrays of a step's shapes, which no step can outrun."""
    arrays = tuple(BatchEnv(name, games).reset())

    def fill() -> int:
        nonlocal arrays
        arrays = tuple(np.empty_like(array) for array in arrays)
        for array in arrays:
            array.fill(1)
        return games

    return fill


def bytes_for_each_game(name: str, games: int) -> float:
    """Return the peak memory of a `BatchEnv` and two of its steps, divided by its games."""
    tracemalloc.start()
    batch = BatchEnv(name, games, seed=0)
    steps = [batch.reset(), batch.step(batch.sample_actions())]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / len(steps[0].player)


@contextmanager
def one_core() -> Iterator[None]:
    """Pin this thread to one core, with any threads that it starts, such as JAX's."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def race(contestants: dict[str, Work], rounds: int, seconds: float) -> dict[str, float]:
    """Let the contestants take turns, and return the median moves a second of each."""
    rates: dict[str, list[float]] = {name: [] for name in contestants}
    with progress_bar(console(stderr=True), "Timing", rounds * len(contestants)) as show:
        for _ in range(rounds):
            for name, work in contestants.items():
                work()
                moves = 0
                began = time.perf_counter()
                while (elapsed := time.perf_counter() - began) < seconds:
                    moves += work()
                rates[name].append(moves / elapsed)
                show(advance=1)
    return {name: statistics.median(by_round) for name, by_round in rates.items()}


def one_core_contestants() -> dict[str, Work]:
    """Return all the work that is timed on one core, by name."""
    from pettingzoo.classic import connect_four_v3

    contestants = {
        "PettingZoo": aec_game(connect_four_v3.env()),
        "OpenSpiel": open_spiel_game(),
        "env connect_four": aec_game(connect_four_v0.env()),
    }
    contestants |= {f"env {mode}": aec_game(four_by_four_v0.env(mode=mode)) for mode in MODES}
    contestants |= {f"Pgx {games}": pgx_step(games) for games in PGX_BATCHES}
    for name in ("connect_four", *(f"four_by_four:{mode}" for mode in MODES)):
        contestants[f"batch {name}"] = batch_step(name, BATCH)
        contestants[f"fill {name}"] = fill_outputs(name, BATCH)
    contestants |= {f"vector {name}": vector_step(name, BATCH) for name in LARGE_BATCH}
    return contestants | {f"tenfold {name}": batch_step(name, 10 * BATCH) for name in LARGE_BATCH}


def comparisons(rates: dict[str, float]) -> list[list[str]]:
    """Return the table that sets each rate beside the one that it is compared with."""
    rows = [["measure", "against", "ours", "theirs", "ratio"]]

    def add_row(measure: str, against: str, ours: float, theirs: float) -> None:
        rows.append([measure, against, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.2f}"])

    for peer in ("PettingZoo", "OpenSpiel"):
        add_row("Connect Four env()", peer, rates["env connect_four"], rates[peer])
    best_pgx = max((f"Pgx {games}" for games in PGX_BATCHES), key=rates.get)
    add_row("Connect Four BatchEnv", best_pgx, rates["batch connect_four"], rates[best_pgx])

    for mode in MODES:
        add_row(f"{mode} env()", "PettingZoo", rates[f"env {mode}"], rates["PettingZoo"])
    for mode in MODES:
        batch = rates[f"batch four_by_four:{mode}"]
        fill = rates[f"fill four_by_four:{mode}"]
        add_row(f"{mode} BatchEnv", "filling its outputs", batch, fill)

    for name, games in LARGE_BATCH.items():
        batch = rates[f"batch {name}"]
        add_row(f"{name}, vector env", "BatchEnv", rates[f"vector {name}"], batch)
        one_thread = rates[f"1 {name}"]
        add_row(f"{name}, 2 threads", f"1 thread, {games} games", rates[f"2 {name}"], one_thread)
        add_row(f"{name}, {10 * BATCH} games", f"{BATCH} games", rates[f"tenfold {name}"], batch)
        large_bytes = bytes_for_each_game(name, 10 * BATCH)
        small_bytes = bytes_for_each_game(name, BATCH)
        add_row("  bytes for each game", f"{BATCH} games", large_bytes, small_bytes)
    return rows


def main() -> None:
    """Time every contestant, and print the comparisons."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=0.25, help="The length of each turn.")
    arguments = parser.parse_args()

    with one_core():
        rates = race(one_core_contestants(), arguments.rounds, arguments.seconds)
    threaded = {
        f"{threads} {name}": batch_step(name, games, threads)
        for name, games in LARGE_BATCH.items()
        for threads in (1, 2)
    }
    rates |= race(threaded, arguments.rounds, arguments.seconds)

    print_table(console(), "Moves a second", comparisons(rates))


if __name__ == "__main__":
    main()
