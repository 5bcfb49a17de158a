"""Another algorithm: KLENT (arXiv 2602.10894), which learns each move's value and needs no search.

fourfold train examples/klent.toml --out runs/klent
fourfold train examples/klent.toml opponents.fixed=1 opponents.agents=minimax:2 backend=ray

After two minutes on one core, its network makes a mistake in 6.4% of Connect Four's test positions
when it plays without search, and its scorecard is 0.300.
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
    """Two of the game's usual networks. The critic's logits serve as the Q-value of each move."""

    def __init__(self, game: Game, config: NetworkConfig) -> None:
        super().__init__(game, config)
        self.actor = make_network(game, width=config.width, blocks=config.blocks, seed=None)
        self.critic = make_network(game, width=config.width, blocks=config.blocks, seed=None)

    def inputs(self, positions: Positions) -> tuple[np.ndarray, ...]:
        """Return the features that both networks read."""
        return self.actor.inputs(positions)

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        """Return the actor's logits and values, and the Q-values as a further head."""
        logits, values = self.actor(*inputs)
        critic_logits, _ = self.critic(*inputs)
        return logits, values, {"q": critic_logits.tanh()}


def predict(network: Network, positions: Positions) -> tuple[Tensor, Tensor, Tensor]:
    """Return the log-policy over the legal moves, the values, and the Q-values."""
    logits, values, heads = network.predict_all(positions)
    is_illegal = torch.from_numpy(positions.masks() == 0)
    log_policy = logits.masked_fill(is_illegal, -1e9).log_softmax(dim=1)
    return log_policy, values, heads["q"]


def act(turn: Turn, alpha: float, beta: float) -> tuple[np.ndarray, dict[str, Tensor]]:
    """Sample from the improved policy, which favours the moves with high Q-values.

    `alpha` weighs its entropy, and `beta` its KL divergence from the network's policy.
    """
    log_policy, values, q_values = predict(turn.network, turn.positions)
    log_improved = ((q_values + beta * log_policy) / (alpha + beta)).log_softmax(dim=1)
    improved = log_improved.exp()
    values[:, 0] = (improved * q_values).sum(dim=1)  # The mover's value under the improved policy.
    actions, _ = turn.sample(log_improved)
    return actions, {"policy": improved, "values": values}


class Klent:
    """An iteration plays whole games by the improved policy, then learns from each move once."""

    def __init__(self, config: TrainConfig, network: Network) -> None:
        self.config = config
        self.network = network
        policy = partial(act, alpha=config.options["alpha"], beta=config.options["beta"])
        self.collector = Collector(config, network, policy)
        self.optimiser = Optimiser(network, config.learner)

    def iterate(self, iteration: int, spent: float) -> dict[str, Any]:
        """Play and learn once, and return the games' metrics with the last step's losses."""
        games = self.collector.collect(iteration)
        decay = self.config.options["lambda"]
        returns = torch.tensor(games.lambda_returns(games.kept["values"], decay))
        improved = torch.tensor(games.kept["policy"])
        actions = torch.tensor(games.actions)

        with self.optimiser.learning(spent):
            # Torch's random state is seeded for each iteration, so a resumed run draws the same.
            for rows in torch.randperm(len(actions)).split(self.config.learner.batch_size):
                log_policy, values, q_values = predict(self.network, games.positions[rows.numpy()])
                played_q_values = q_values.gather(1, actions[rows, None])
                policy_loss = -(improved[rows] * log_policy).sum(dim=1).mean()
                q_loss = (played_q_values - returns[rows, :1]).square().mean()
                value_loss = (values - returns[rows]).square().mean()
                self.optimiser.minimise(policy_loss + q_loss + value_loss)

        losses = {"policy_loss": policy_loss, "q_loss": q_loss, "value_loss": value_loss}
        return games.metrics | losses

    def snapshot(self) -> dict[str, np.ndarray]:
        """Return all that a checkpoint needs besides the network."""
        return self.optimiser.snapshot() | self.collector.snapshot()

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        """Go on from a snapshot."""
        self.optimiser.restore(arrays)
        self.collector.restore(arrays)
