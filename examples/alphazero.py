"""AlphaZero in one loop, for any game and any number of seats.

python -m examples.alphazero [GAME] [MINUTES]

After two minutes on two cores, its Connect Four network makes a mistake in 6.5% of the test
positions when it plays without search.
"""

import sys
import time
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from fourfold.agents import Search, make_network, save_model
from fourfold.envs import Positions, get_game
from fourfold.training import accuracy, evaluate

GAMES = 512
BATCH_SIZE = 256
LEARNING_RATE = 0.003
LONGEST_OPENING = 20
VALUE_LAMBDA = 0.8

game = get_game(sys.argv[1] if len(sys.argv) > 1 else "connect_four")
minutes = float(sys.argv[2]) if len(sys.argv) > 2 else 2

network = make_network(game, seed=0)
search = Search(game, simulations=24, value_scale=0.1, explore=True, seed=0)
optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, fused=True)
random = np.random.default_rng(0)


class Ply(NamedTuple):
    """One move in each of the games that were still unfinished."""

    games: np.ndarray
    positions: Positions
    found: Any  # What the search found in each position.
    is_random: np.ndarray


def play() -> tuple[list[Ply], np.ndarray]:
    """Play games that open at random, and return their plies and rewards (games, seats)."""
    positions = Positions.start(game, GAMES)
    opening_lengths = random.integers(LONGEST_OPENING, size=GAMES)
    plies = []
    while not positions.over.all():
        games = np.flatnonzero(~positions.over)
        before = positions[games]
        found = search.run(network, before)
        is_random = len(plies) < opening_lengths[games]
        plies.append(Ply(games, before, found, is_random))

        after = positions[games]
        after.play(np.where(is_random, before.random_moves(random), found.actions))
        positions[games] = after
    return plies, positions.rewards()


def make_targets(plies: list[Ply], rewards: np.ndarray) -> tuple[Positions, Tensor, Tensor]:
    """Return all the positions, with a target for the policy and for the values of each."""
    positions = []
    policies = []
    values = []
    returns = rewards.copy()
    for games, before, found, is_random in reversed(plies):
        # Blend the search's values with what followed, unless a random move followed.
        decay = np.where(is_random, 0, VALUE_LAMBDA)[:, None]
        returns[games] = (1 - decay) * before.seat_order(found.values) + decay * returns[games]
        positions.append(before)
        policies.append(found.policy)
        values.append(before.mover_first(returns[games]))
    return (
        Positions.concatenate(positions),
        torch.tensor(np.concatenate(policies), dtype=torch.float32),
        torch.tensor(np.concatenate(values), dtype=torch.float32),
    )


def take_step(positions: Positions, policy_targets: Tensor, value_targets: Tensor) -> float:
    """Take a gradient step on one minibatch, and return its loss."""
    logits, values = network.predict(positions)

    # Policy loss, over the searched moves only, since the target says nothing about the others
    log_policy = logits.masked_fill(policy_targets == 0, -1e9).log_softmax(dim=1)
    policy_loss = -(policy_targets * log_policy).sum(dim=1).mean()

    # Value loss
    value_loss = (values - value_targets).square().mean()

    loss = policy_loss + value_loss
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    return loss.item()


began = time.monotonic()
spent = 0.0
while spent < 1:
    positions, policy_targets, value_targets = make_targets(*play())
    optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(1, 2 * (1 - spent))
    order = random.permutation(len(positions))
    for rows in np.array_split(order, len(positions) // BATCH_SIZE):
        loss = take_step(positions[rows], policy_targets[rows], value_targets[rows])
    print(f"\r{spent:4.0%}  loss {loss:.3f}", end="", flush=True)
    spent = (time.monotonic() - began) / (60 * minutes)

save_model(network, "runs/alphazero.safetensors")
print(f"\nWithout search, it scores {evaluate(network, 'minimax:1').score:.2f} against minimax:1.")
if game.name == "connect_four":
    print(f"It makes a mistake in {accuracy(network).overall.rate:.1%} of the test positions.")
