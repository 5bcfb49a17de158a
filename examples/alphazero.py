"""AlphaZero in one loop, for any game and any number of seats.

python -m examples.alphazero [GAME] [MINUTES]

After two minutes on two cores, its Connect Four network alone errs in 6.5% of the test positions.
"""

import sys
import time

import numpy as np
import torch

from fourfold.agents import Search, make_network, save_model
from fourfold.envs import Positions, get_game
from fourfold.training import accuracy, evaluate

game = get_game(sys.argv[1] if len(sys.argv) > 1 else "connect_four")
seconds = 60 * float(sys.argv[2] if len(sys.argv) > 2 else 2)
GAMES, BATCH_SIZE, LEARNING_RATE, LONGEST_OPENING = 512, 256, 0.003, 20

network = make_network(game, seed=0)
search = Search(game, simulations=24, value_scale=0.1, explore=True, seed=0)
optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, fused=True)
random = np.random.default_rng(0)


def play() -> tuple[Positions, torch.Tensor, torch.Tensor]:
    """Whole games: each position, the search's policy, and a target for each seat's value."""
    positions, turns = Positions.start(game, GAMES), []
    random_moves_left = random.integers(LONGEST_OPENING, size=GAMES)
    while len(going := np.flatnonzero(~positions.over)):
        before, after = positions[going], positions[going]
        found = search.run(network, before)
        is_random = random_moves_left[going] > len(turns)
        after.play(np.where(is_random, before.random_moves(random), found.actions))
        positions[going] = after
        turns.append((going, before, found, is_random))

    examples, later = [], positions.rewards()
    for going, before, found, is_random in reversed(turns):
        # A blend of the search's value with what followed, unless a random move followed.
        trust = np.where(is_random, 0, 0.8)[:, None]
        later[going] = (1 - trust) * before.seat_order(found.values) + trust * later[going]
        examples.append((before, found.policy, before.mover_first(later[going])))
    met, *targets = zip(*examples, strict=True)
    policy, values = (torch.tensor(np.concatenate(each), dtype=torch.float32) for each in targets)
    return Positions.concatenate(met), policy, values


began = time.monotonic()
while (spent := (time.monotonic() - began) / seconds) < 1:
    positions, policy, targets = play()
    optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(1, 2 * (1 - spent))
    for rows in np.array_split(random.permutation(len(positions)), len(positions) // BATCH_SIZE):
        logits, values = network.predict(positions[rows])
        # The target says nothing about the moves that were not searched.
        log_policy = logits.masked_fill(policy[rows] == 0, -1e9).log_softmax(dim=1)
        loss = -(policy[rows] * log_policy).sum(1).mean() + (values - targets[rows]).square().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    print(f"\r{spent:4.0%}  loss {loss.item():.3f}", end="", flush=True)

save_model(network, "runs/alphazero.safetensors")
print(f"\nAlone, it scores {evaluate(network, 'minimax:1').score:.2f} against minimax:1.")
if game.name == "connect_four":
    print(f"It errs in {accuracy(network).overall.rate:.1%} of the test positions.")
