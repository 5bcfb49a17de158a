"""Time Gumbel search at Connect Four beside mctx's on Pgx, with 32 simulations a move.

    pip install -e '.[bench]' && python benchmarks/search_speed.py

All search positions from the first moves of games, where nothing is proved early. Fourfold's rate
counts only the simulations that were run. It needs Linux, to keep JAX on one core.
"""

import multiprocessing
import os
import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
import torch

from fourfold.agents import Search, make_agent
from fourfold.agents.networks.base import Evaluate, Network
from fourfold.agents.networks.build import build_network
from fourfold.agents.networks.config import NetworkConfig
from fourfold.agents.search.gumbel import GumbelSearch
from fourfold.core.console import console
from fourfold.core.tables import print_table
from fourfold.envs import Positions, get_game
from fourfold.envs.kernels.randomness import make_streams

GAME = get_game("connect_four")
SIMULATIONS = 32
OPENING_MOVES = 6
BATCHES = (256, 1024)
SEARCHES = 8192  # In each round.
ROUNDS = 9

Work = Callable[[], int]
"""A function that searches, and returns how many simulations it ran."""


def openings(seed: int) -> np.ndarray:
    """Return the random moves that lead to each position, as (SEARCHES, OPENING_MOVES)."""
    return np.random.default_rng(seed).integers(GAME.actions, size=(SEARCHES, OPENING_MOVES))


def ours(
    network: Network | Evaluate,
    batch: int,
    threads: int = 1,
    bare: bool = False,
    part: slice = slice(None),
) -> Work:
    """Return work that calls `Search.run`, or with `bare` the unchecked trees beneath it."""
    streams = make_streams(0, batch * threads)
    positions = Positions.start(GAME, SEARCHES)
    positions.replay(openings(0).tolist())
    positions = positions[part]
    settings: Any = {"children": 16, "value_scale": 0.15, "explore": True}
    search = Search(GAME, SIMULATIONS, threads=threads, batch_size=batch, seed=0, **settings)
    trees = GumbelSearch(GAME, batch, SIMULATIONS, *search._settings)

    def work() -> int:
        # As in an iteration of training, a series of searches follows a change of the weights.
        if isinstance(network, Network):
            network.policy.bias.data += 1e-3
        evaluate = network.evaluators()() if bare else None
        visits = 0
        for first in range(0, len(positions), len(streams)):
            some = positions[first : first + len(streams)]
            if evaluate:
                visits += trees.run(evaluate, some, some.masks(), streams).visits.sum()
            else:
                visits += search.run(network, some).candidate_visits.sum()
        return int(visits)

    return work


def serve_searches(connection: Connection, batch: int, half: int) -> None:
    """Search one half of the positions whenever the parent process asks."""
    work = ours(make_agent("untrained", GAME).network, batch, part=slice(half, None, 2))
    with suppress(EOFError):
        while connection.recv():
            connection.send(work())


def two_processes(batch: int) -> Work:
    """Return work that gives half of the positions to each of two processes."""
    context = multiprocessing.get_context("spawn")
    pipes = [context.Pipe() for _ in range(2)]
    for half, (_, child_end) in enumerate(pipes):
        context.Process(target=serve_searches, args=(child_end, batch, half), daemon=True).start()

    def work() -> int:
        for parent_end, _ in pipes:
            parent_end.send(True)
        return sum(parent_end.recv() for parent_end, _ in pipes)

    return work


def peer(mlp: Network, batch: int) -> Work:
    """Return work that runs mctx's search on Pgx, with the weights of `mlp`."""
    import jax
    import jax.numpy as jnp
    import mctx
    import pgx

    env = pgx.make("connect_four")
    *trunk, policy, value = (
        (jnp.array(layer.weight.detach().numpy().T), jnp.array(layer.bias.detach().numpy()))
        for layer in (*mlp.layers, mlp.policy, mlp.value)
    )

    def network(state: Any) -> tuple[Any, Any]:
        hidden = state.observation.reshape(batch, -1).astype(jnp.float32)
        for weight, bias in trunk:
            hidden = jax.nn.relu(hidden @ weight + bias)
        logits = jnp.where(state.legal_action_mask, hidden @ policy[0] + policy[1], -1e9)
        return logits, 2 * jax.nn.softmax(hidden @ value[0] + value[1])[:, 0] - 1

    def expand(_: None, key: Any, actions: Any, state: Any) -> tuple[Any, Any]:
        after = jax.vmap(env.step)(state, actions)
        logits, values = network(after)
        rewards = after.rewards[jnp.arange(batch), state.current_player]
        going = ~after.terminated
        output = mctx.RecurrentFnOutput(
            reward=rewards, discount=-1.0 * going, prior_logits=logits, value=values * going
        )
        return output, after

    @jax.jit
    def search(state: Any, key: Any) -> Any:
        logits, values = network(state)
        root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=state)
        illegal = ~state.legal_action_mask
        return mctx.gumbel_muzero_policy(None, key, root, expand, SIMULATIONS, illegal).action

    key = jax.random.PRNGKey(0)
    step = jax.jit(jax.vmap(env.step))
    roots = []
    for moves in openings(0).reshape(-1, batch, OPENING_MOVES):
        state = jax.vmap(env.init)(jax.random.split(key, batch))
        for actions in moves.T:
            state = step(state, actions)
        roots.append(state)

    def work() -> int:
        for state in roots:
            search(state, key).block_until_ready()
        return SEARCHES * SIMULATIONS

    return work


def rate(work: Work) -> float:
    """Do the work once, and return its simulations a second."""
    began = time.perf_counter()
    return work() / (time.perf_counter() - began)


def main() -> None:
    """Time every search at each batch size, and print the comparisons."""
    torch.set_num_threads(1)
    mlp = build_network(GAME, NetworkConfig(kind="mlp", width=256, blocks=3), 0)
    patterns = make_agent("untrained", GAME).network
    contestants = {}
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})  # JAX's threads start now, and inherit it.
    for batch in BATCHES:
        contestants["mctx, MLP", batch] = peer(mlp, batch)
        contestants["mctx, MLP", batch]()
        contestants["MLP", batch] = ours(mlp, batch)
        contestants["patterns network in torch", batch] = ours(patterns.evaluate, batch)
        contestants["patterns network", batch] = ours(patterns, batch)
        contestants["patterns network, bare trees", batch] = ours(patterns, batch, bare=True)
        contestants["patterns network, two cores", batch] = ours(patterns, batch, 2)
    os.sched_setaffinity(0, cores)
    contestants |= {("two processes", batch): two_processes(batch) for batch in BATCHES}

    rounds = [{key: rate(work) for key, work in contestants.items()} for _ in range(1 + ROUNDS)]
    medians = {key: statistics.median(rates[key] for rates in rounds[1:]) for key in contestants}
    best = {name: max(medians[name, batch] for batch in BATCHES) for name, _ in contestants}
    rows = [["search", "beside", "simulations a second", "ratio"]]
    for name, beside in (
        ("mctx, MLP", "mctx, MLP"),
        ("MLP", "mctx, MLP"),
        ("patterns network", "mctx, MLP"),
        ("patterns network", "patterns network in torch"),
        ("patterns network", "patterns network, bare trees"),
        ("patterns network, two cores", "patterns network"),
        ("patterns network, two cores", "two processes"),
    ):
        rows.append([name, beside, f"{best[name]:,.0f}", f"{best[name] / best[beside]:.2f}"])
    print_table(console(), "Each at its best batch size.", rows)


if __name__ == "__main__":
    main()
