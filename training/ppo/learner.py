"""What PPO learns from: an iteration's experience, shuffled."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ...agents.networks.base import Network
from ...agents.networks.devices import to_device
from ...agents.search.sampling import sample_moves
from ...envs import Positions
from ...envs.kernels.randomness import make_streams
from ..config import TrainConfig
from ..learning.learner import Learner, Lesson
from ..learning.losses import TRIAL_POSITIONS
from ..learning.sharing import share_out
from .losses import Batch, loss
from .rollout import Experience

EVALUATIONS_FOR_A_MOVE = 3  # It has one, but less Python around it than a move with search.


class PPOLearner(Learner):
    def __init__(self, network: Network, config: TrainConfig) -> None:
        # Playing is the smaller part of the work, so it need not keep all threads busy.
        sharing = share_out(config, EVALUATIONS_FOR_A_MOVE, config.threads // 2, config.threads)
        super().__init__(network, config, loss, sharing)
        # The ratio must start at 1, so the policy that learns must be the one that played: without
        # dropout, and with batch norm's running statistics.
        self.train_mode = self.is_pure

    def lesson(self, experience: Experience, random: np.random.Generator) -> Lesson:
        advantages, count = experience.advantages, len(experience.actions)
        scaled = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        fields = experience._replace(advantages=scaled)
        batches = max(1, round(count / self.config.learner.batch_size))
        orders = (random.permutation(count) for _ in range(self.config.ppo.epochs))
        steps = [rows for order in orders for rows in np.array_split(order, batches)]
        return Lesson.of(fields, steps)

    def batch(self, *fields: np.ndarray) -> Batch:
        network, (states, *others) = self.network, fields
        tensors = map(partial(to_device, device=network.device), others)
        return Batch(self.config, network, Positions(network.game, states), *tensors)

    def made_up(self) -> Sequence[np.ndarray]:
        network, streams = self.network, make_streams(0, TRIAL_POSITIONS)
        starts = Positions.start(network.game, TRIAL_POSITIONS)
        actions, chances, values = sample_moves(network.evaluate, starts, streams)
        return Experience(starts.states, actions, chances, values.copy(), chances.copy())
