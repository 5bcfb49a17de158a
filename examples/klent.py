"""Another algorithm: KLENT (arXiv 2602.10894), which learns each move's value, with no search.

fourfold train examples/klent.toml --out runs/klent
fourfold train examples/klent.toml opponents.fixed=1 opponents.agents=minimax:2 backend=ray

After two minutes on one core, its network alone errs in 6.4% of Connect Four's test positions, and
its scorecard is 0.300.
"""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fourfold.agents import Network, NetworkConfig, make_network
from fourfold.envs import Game, Positions
from fourfold.training import Collector, Optimiser, TrainConfig, Turn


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


def predict(network: Network, positions: Positions) -> tuple[Tensor, Tensor, Tensor]:
    logits, values, heads = network.predict_all(positions)
    illegal = torch.from_numpy(positions.masks() == 0)
    return logits.masked_fill(illegal, -1e9).log_softmax(dim=1), values, heads["q"]


def act(alpha: float, beta: float, turn: Turn) -> tuple[np.ndarray, dict[str, Tensor]]:
    log_policy, values, q = predict(turn.network, turn.positions)
    improved = ((q + beta * log_policy) / (alpha + beta)).log_softmax(dim=1)
    values[:, 0] = (improved.exp() * q).sum(dim=1)
    return turn.sample(improved)[0], {"policy": improved.exp(), "values": values}


class Klent:
    """An iteration plays whole games by the improved policy, then learns from each move once."""

    def __init__(self, config: TrainConfig, network: Network) -> None:
        self.config, self.network = config, network
        policy = partial(act, config.options["alpha"], config.options["beta"])
        self.collector = Collector(config, network, policy)
        self.optimiser = Optimiser(network, config.learner)

    def iterate(self, iteration: int, spent: float) -> dict[str, Any]:
        games = self.collector.collect(iteration)
        returns = games.lambda_returns(games.kept["values"], self.config.options["lambda"])
        policy, actions, returns = map(torch.tensor, (games.kept["policy"], games.actions, returns))
        with self.optimiser.learning(spent):
            # Torch's random state is seeded for each iteration, so a resumed run draws the same.
            for rows in torch.randperm(len(actions)).split(self.config.learner.batch_size):
                log_policy, values, q = predict(self.network, games.positions[rows.numpy()])
                policy_loss = -(policy[rows] * log_policy).sum(dim=1).mean()
                q_loss = (q.gather(1, actions[rows, None]) - returns[rows, :1]).square().mean()
                value_loss = (values - returns[rows]).square().mean()
                self.optimiser.minimise(policy_loss + q_loss + value_loss)
        return games.metrics | {
            "policy_loss": policy_loss,
            "q_loss": q_loss,
            "value_loss": value_loss,
        }

    def snapshot(self) -> dict[str, np.ndarray]:
        return self.optimiser.snapshot() | self.collector.snapshot()

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        self.optimiser.restore(arrays)
        self.collector.restore(arrays)
