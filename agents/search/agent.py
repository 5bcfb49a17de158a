"""A network as an agent: alone, or with search."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.special

from ...envs import Positions
from ..base import BatchAgent, pick_best
from ..networks.base import Network, not_training, require_finite, usable_threads
from ..networks.devices import one_torch_thread
from ..networks.kinds.users import check_users_network
from .sampling import draw_moves
from .search import SOFT_VALUE_SCALE, Search

MOST_TREES = 128
MOST_NODES = 100_000  # In one thread's trees: up to 250 MB with 256 actions.
GPU_BATCH_FACTOR = 8


class NetworkAgent(BatchAgent):
    """What `make_agent` gives for a network. It always plays by the network's present weights.

    With a `temperature` T above 0, it draws its move with chances in proportion to the policy to
    the power of 1/T: the search's policy if it has `simulations`, and else the network's.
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
        self.network, self.simulations, self.temperature = network, simulations, temperature
        self._search = search
        self._size_chunks()

    def predict(self, observations: Any) -> tuple[np.ndarray, np.ndarray]:
        """The network's own view of stacked observations, without search or temperature.

        Returns:
            The policy (positions, actions), which sums to 1 over the legal moves, and the values
            (positions, seats), the mover's first.
        """
        observations, actions = np.asarray(observations), self.game.actions

        def predict(chunk: slice) -> np.ndarray:
            positions = Positions.from_observations(self.game, observations[chunk])
            if positions.over.any():
                raise ValueError(f"observation {chunk.start + positions.over.argmax()} is finished")
            logits, values = self._evaluate(positions, positions.masks())
            return np.hstack([scipy.special.softmax(logits, axis=1), values])

        count = len(observations) if observations.ndim else 0
        outputs = self._in_chunks(predict, count).reshape(count, actions + self.game.seats)
        return outputs[:, :actions], outputs[:, actions:]

    def move_to(self, device: str) -> None:
        """Put its network on `cpu`, `cuda` or `mps`."""
        self.network.placed(device)
        self._size_chunks()

    def choose(self, positions: Positions, masks: np.ndarray, streams: np.ndarray) -> np.ndarray:
        if self.simulations:
            usual: dict[str, Any] = {"value_scale": SOFT_VALUE_SCALE if self.temperature else None}
            search = Search(
                self.game,
                self.simulations,
                reward=self.network.reward,
                threads=1,
                batch_size=len(positions),
                **usual | self._search,
            )
            found = search.run(self.network, positions, masks=masks, streams=streams)
            if not self.temperature:
                return found.actions
            with np.errstate(divide="ignore"):
                logits = np.log(found.policy)
        else:
            logits = self._evaluate(positions, masks)[0]
        if not self.temperature:
            return pick_best(self.game, logits, masks, streams)
        tempered = (logits - logits.max(axis=1, keepdims=True)).astype(float) / self.temperature
        return draw_moves(self.game, tempered.clip(-1e30), masks, streams)[0]

    def _evaluate(self, positions: Positions, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logits, values = self.network.evaluate(positions)
        require_finite(logits, values, masks)
        return np.where(masks, logits, -np.inf), values

    def _size_chunks(self) -> None:
        scale = 1 if self.network.device.type == "cpu" else GPU_BATCH_FACTOR
        trees = max(1, min(MOST_TREES, MOST_NODES // max(1, self.simulations)))
        self.chunk_size = scale * (trees if self.simulations else BatchAgent.chunk_size)

    def _in_chunks(self, choose: Callable[[slice], np.ndarray], count: int) -> np.ndarray:
        with not_training(self.network), one_torch_thread():
            self.threads = usable_threads(self.network, self.threads)
            return super()._in_chunks(choose, count)
