"""A network as an agent, with or without search."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.special

from ...envs import Positions
from ..base import BatchAgent, pick_best
from ..networks.base import Network, not_training, require_finite, usable_threads
from ..networks.devices import one_torch_thread
from ..networks.users import check_users_network
from .sampling import draw_moves
from .search import SOFT_VALUE_SCALE, Found, Search

MAX_TREES = 128
MAX_NODES = 100_000  # In one thread's trees: up to 250 MB with 256 actions.
GPU_BATCH_FACTOR = 8
MIN_LOGIT = -1e30  # It is still finite in `float32`.


class NetworkAgent(BatchAgent):
    """The agent that `make_agent` gives for a network. It plays by the network's present weights.

    With a `temperature` T above 0, it draws its move with probabilities in proportion to the policy
    to the power of 1/T: the search's policy if it has `simulations`, and else the network's.
    Further keywords, such as `children`, go to its `Search`.
    """

    def __init__(
        self,
        name: str,
        network: Network,
        seed: int | None = None,
        simulations: int = 0,
        temperature: float = 0.0,
        **search: Any,
    ) -> None:
        super().__init__(name, network.game, seed)
        check_users_network(network)
        self.network = network
        self.simulations = simulations
        self.temperature = temperature
        self._search_settings = search
        self._set_chunk_size()

    def predict(self, observations: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the network's policy and values for stacked observations, without search.

        The temperature has no effect on them.

        Returns:
            The policy (positions, actions), which sums to 1 over the legal moves, and the values
            (positions, seats), the mover's first.
        """
        observations = np.asarray(observations)

        def predict_chunk(chunk: slice) -> np.ndarray:
            positions = Positions.from_observations(self.game, observations[chunk])
            if positions.over.any():
                raise ValueError(f"observation {chunk.start + positions.over.argmax()} is finished")
            logits, values = self._evaluate(positions, positions.masks())
            return np.hstack([scipy.special.softmax(logits, axis=1), values])

        count = len(observations) if observations.ndim else 0
        actions = self.game.actions
        outputs = self._in_chunks(predict_chunk, count).reshape(count, actions + self.game.seats)
        return outputs[:, :actions], outputs[:, actions:]

    def move_to(self, device: str) -> None:
        """Put the network on `cpu`, `cuda` or `mps`."""
        self.network.placed(device)
        self._set_chunk_size()

    def choose(self, positions: Positions, masks: np.ndarray, streams: np.ndarray) -> np.ndarray:
        """Return one of the moves that `masks` allows in each position."""
        if self.simulations:
            found = self._search(positions, masks, streams)
            if not self.temperature:
                return found.actions
            with np.errstate(divide="ignore"):
                logits = np.log(found.policy)
        else:
            logits, _ = self._evaluate(positions, masks)
            if not self.temperature:
                return pick_best(self.game, logits, masks, streams)

        gaps = logits - logits.max(axis=1, keepdims=True)
        tempered = gaps.astype(float) / self.temperature
        actions, _ = draw_moves(tempered.clip(MIN_LOGIT), masks, streams)
        return actions

    def _search(self, positions: Positions, masks: np.ndarray, streams: np.ndarray) -> Found:
        defaults: dict[str, Any] = {"value_scale": SOFT_VALUE_SCALE if self.temperature else None}
        search = Search(
            self.game,
            self.simulations,
            reward=self.network.reward,
            threads=1,
            batch_size=len(positions),
            **(defaults | self._search_settings),
        )
        return search.run(self.network, positions, masks=masks, streams=streams)

    def _evaluate(self, positions: Positions, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the network's logits, with -inf for each move that is not allowed, and values."""
        logits, values = self.network.evaluate(positions)
        require_finite(logits, values, masks)
        return np.where(masks, logits, -np.inf), values

    def _set_chunk_size(self) -> None:
        if self.simulations:
            size = max(1, min(MAX_TREES, MAX_NODES // self.simulations))
        else:
            size = BatchAgent.chunk_size
        self.chunk_size = size if self.network.device.type == "cpu" else GPU_BATCH_FACTOR * size

    def _in_chunks(self, choose_in: Callable[[slice], np.ndarray], count: int) -> np.ndarray:
        with not_training(self.network), one_torch_thread():
            self.threads = usable_threads(self.network, self.threads)
            return super()._in_chunks(choose_in, count)
