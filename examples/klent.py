"""Another algorithm: KLENT (arXiv 2602.10894), which learns each move's value, with no search.

fourfold train examples/klent.toml --out runs/klent
fourfold train --resume runs/klent minutes=4

After two minutes, its network alone errs in 7.3% of Connect Four's test positions, and scores 0.38
against minimax:4.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from fourfold.agents import Network, NetworkConfig, make_network
from fourfold.envs import Game, Positions
from fourfold.training import Optimiser, TrainConfig


class WithMoveValues(Network):
    """Two of the game's usual networks. The second is a further head: the value of each move."""

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        super().__init__(game, config)
        shape = {"width": config.width, "blocks": config.blocks, "seed": None}
        self.actor, self.critic = make_network(game, **shape), make_network(game, **shape)

    def inputs(self, positions: Positions) -> tuple[np.ndarray, ...]:
        return self.actor.inputs(positions)

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        return *self.actor(*inputs), {"q": self.critic(*inputs)[0].tanh()}


class Klent:
    """An iteration plays whole games by the improved policy, then learns from each move once."""

    def __init__(self, config: TrainConfig, network: Network) -> None:
        self.config, self.network = config, network
        self.optimiser = Optimiser(network, config.learner)

    def iterate(self, iteration: int, spent: float) -> dict[str, Any]:
        # Torch's random state is seeded for each iteration, so a resumed run draws the same.
        with torch.no_grad():
            positions, policy, actions, returns = self.play()
        with self.optimiser.learning(spent):
            for rows in torch.randperm(len(positions)).split(self.config.learner.batch_size):
                log_policy, values, q = self.predict(positions[rows.numpy()])
                policy_loss = -(policy[rows] * log_policy).sum(dim=1).mean()
                q_loss = (q.gather(1, actions[rows]) - returns[rows, :1]).square().mean()
                value_loss = (values - returns[rows]).square().mean()
                self.optimiser.minimise(policy_loss + q_loss + value_loss)
        counts = {"new_games": self.config.selfplay.games, "new_positions": len(positions)}
        return counts | {"policy_loss": policy_loss, "q_loss": q_loss, "value_loss": value_loss}

    def predict(self, positions: Positions) -> tuple[Tensor, Tensor, Tensor]:
        logits, values, heads = self.network.predict_all(positions)
        illegal = torch.from_numpy(positions.masks() == 0)
        return logits.masked_fill(illegal, -1e9).log_softmax(dim=1), values, heads["q"]

    def play(self) -> tuple[Positions, Tensor, Tensor, Tensor]:
        alpha, beta, decay = (self.config.options[key] for key in ("alpha", "beta", "lambda"))
        positions, turns = Positions.start(self.network.game, self.config.selfplay.games), []
        while len(going := np.flatnonzero(~positions.over)):
            before, after = positions[going], positions[going]
            log_policy, values, q = self.predict(before)
            policy = ((q + beta * log_policy) / (alpha + beta)).softmax(dim=1)
            actions = torch.multinomial(policy, 1)
            values[:, 0] = (policy * q).sum(dim=1)
            after.play(actions[:, 0].numpy())
            positions[going] = after
            turns.append((going, before, policy, actions, before.seat_order(values.numpy())))

        examples, later = [], positions.rewards().astype(np.float32)
        for going, before, policy, actions, values in reversed(turns):  # A λ-return for each seat.
            examples.append(
                (before, policy, actions, torch.tensor(before.mover_first(later[going])))
            )
            later[going] = (1 - decay) * values + decay * later[going]
        met, *tensors = zip(*examples, strict=True)
        return Positions.concatenate(met), *map(torch.cat, tensors)

    def snapshot(self) -> dict[str, np.ndarray]:
        return self.optimiser.snapshot()

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        self.optimiser.restore(arrays)
