"""Train DQN by self-play at Connect Four, and score it against minimax.

    python -m examples.dqn [STEPS] [SEED]

One Q-network plays both seats, and always sees the board as the player to move does. The only
change to textbook DQN is a sign: the next position is the opponent's, so its value is subtracted.

After two minutes on one core, it scores about 0.3 against minimax:1, where 0.5 would be a tie.
"""

import copy
import sys
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from fourfold.envs import BatchEnv
from fourfold.training import ReplayBuffer, evaluate

NUM_ENVS = 128
BUFFER_SIZE = 100_000
BATCH_SIZE = 128
LEARNING_RATE = 2e-3
GAMMA = 0.9
EPSILON = 0.2
TARGET_UPDATE_STEPS = 100


class Transitions(NamedTuple):
    """Moves for the replay buffer. Each reward is that of the player who moved."""

    observations: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray
    next_observations: np.ndarray
    next_masks: np.ndarray


class QNetwork(nn.Module):
    """A Q-network that is also a Fourfold agent.

    One MLP reads the 7 × 7 cells around the cell where each move would land. Since all moves share
    it, a lesson such as "block three in a row" is learned once, and not for every cell.
    """

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(147, 96), nn.ReLU(), nn.Linear(96, 48), nn.ReLU())
        self.head = nn.Sequential(nn.Linear(2 * 48, 48), nn.ReLU(), nn.Linear(48, 1))

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        """Return Q-values (batch, columns) for observations (batch, rows, columns, 2)."""
        # Add a plane for the empty cells, so that they differ from the padding beyond the board.
        empty = 1 - observations.sum(dim=3, keepdim=True)
        planes = F.pad(torch.cat([observations, empty], dim=3).float(), (0, 0, 3, 3, 3, 3))
        windows = planes.unfold(1, 7, 1).unfold(2, 7, 1)  # (batch, rows, columns, 3, 7, 7)

        # Take one window for each column: the one that is centred on its lowest empty cell.
        landing_rows = empty.sum(dim=(1, 3)) - 1  # Row 0 is at the top.
        inputs = windows[torch.arange(len(windows))[:, None], landing_rows, torch.arange(7)]

        # Value each move from its own window, and from a summary of all the windows.
        by_column = self.encoder(inputs.flatten(2))  # (batch, columns, 48)
        whole_board = by_column.amax(dim=1, keepdim=True).expand_as(by_column)
        return self.head(torch.cat([by_column, whole_board], dim=2)).squeeze(2)

    @torch.no_grad()
    def act_batch(self, observations: np.ndarray, action_masks: np.ndarray) -> np.ndarray:
        """Return the legal move with the highest Q-value in each position."""
        q_values = self(torch.tensor(observations)).numpy()
        return np.where(action_masks, q_values, -np.inf).argmax(axis=1)

    def act(self, observation: dict[str, np.ndarray]) -> int:
        """Return the best move in one position."""
        boards = observation["observation"][None]
        return int(self.act_batch(boards, observation["action_mask"][None])[0])


def td_loss(q_network: QNetwork, target_network: QNetwork, sample: Transitions) -> torch.Tensor:
    """Return the squared temporal-difference error of a sample from the replay buffer."""
    batch = Transitions(*map(torch.tensor, sample))
    with torch.no_grad():
        next_q_values = target_network(batch.next_observations)
        opponent_values = next_q_values.masked_fill(batch.next_masks == 0, -torch.inf).amax(dim=1)
        targets = torch.where(batch.terminated, batch.rewards, -GAMMA * opponent_values)
    q_values = q_network(batch.observations).gather(1, batch.actions[:, None]).squeeze(1)
    return F.mse_loss(q_values, targets)


def main(steps: int = 10_000, seed: int = 0, games: int = 400) -> None:
    """Train for `steps` moves in each of the parallel games, and then play minimax."""
    torch.set_num_threads(1)  # The network is too small to gain from more.
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)

    q_network = QNetwork()
    target_network = copy.deepcopy(q_network)
    optimiser = torch.optim.Adam(q_network.parameters(), LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, total_iters=steps)
    buffer = ReplayBuffer(Transitions, BUFFER_SIZE)
    envs = BatchEnv("connect_four", NUM_ENVS, seed=seed)

    before = envs.reset()
    for step in range(steps):
        # Play an epsilon-greedy move in every game. A game that ends restarts by itself.
        greedy_actions = q_network.act_batch(before.observation, before.action_mask)
        explores = random.random(NUM_ENVS) < EPSILON
        actions = np.where(explores, envs.sample_actions(), greedy_actions)
        after = envs.step(actions)
        transitions = Transitions(
            observations=before.observation,
            actions=actions,
            rewards=after.rewards[np.arange(NUM_ENVS), before.player],
            terminated=after.terminated,
            next_observations=after.observation,
            next_masks=after.action_mask,
        )
        buffer.add(transitions)
        before = after

        # Take one gradient step.
        loss = td_loss(q_network, target_network, buffer.sample(BATCH_SIZE, random))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % TARGET_UPDATE_STEPS == 0:
            target_network.load_state_dict(q_network.state_dict())

        if step % 1000 == 0:
            match = evaluate(q_network, "heuristic", "connect_four", games)
            print(f"Step {step:,}: it scores {match.score:.2f} against heuristic.", flush=True)

    for opponent in ("minimax:1", "minimax:2"):
        match = evaluate(q_network, opponent, "connect_four", games)
        low, high = match.interval
        print(f"It scores {match.score:.2f} ({low:.2f} to {high:.2f}) against {opponent}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
