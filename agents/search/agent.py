"""A network as an agent: alone, or with search."""

from collections.abc import Callable

import numpy as np

from ...envs import Positions
from ..base import ScoringAgent
from ..networks.base import Evaluate, Network
from ..networks.devices import one_torch_thread
from .gumbel import GumbelSearch, SearchResult

CHILDREN = 16
VALUE_SCALE = 0.2
MOST_TREES = 128
MOST_NODES = 100_000  # In one thread's trees: about 150 MB with 256 actions.
GPU_BATCH_FACTOR = 8


class NetworkAgent(ScoringAgent):
    """Plays the network's favourite legal move, or searches if it has `simulations`.

    Its first search takes a copy of the weights, so make a new agent once they change.
    """

    def __init__(
        self, name: str, network: Network, seed: int | None = None, simulations: int = 0
    ) -> None:
        super().__init__(name, network.game, seed)
        self.network = network
        self.simulations = simulations
        self._make_evaluator: Callable[[], Evaluate] | None = None
        self._size_chunks()

    def move_to(self, device: str) -> None:
        self.network.placed(device)
        self._make_evaluator = None
        self._size_chunks()

    def _size_chunks(self) -> None:
        scale = 1 if self.network.device.type == "cpu" else GPU_BATCH_FACTOR
        trees = max(1, min(MOST_TREES, MOST_NODES // max(1, self.simulations)))
        self.chunk_size = scale * (trees if self.simulations else ScoringAgent.chunk_size)

    def _in_chunks(self, choose: Callable[[slice], np.ndarray], count: int) -> np.ndarray:
        with one_torch_thread():
            return super()._in_chunks(choose, count)

    def score(self, positions: Positions) -> np.ndarray:
        return np.ascontiguousarray(self.network.evaluate(positions)[0])

    def choose(self, positions: Positions, masks: np.ndarray, streams: np.ndarray) -> np.ndarray:
        if not self.simulations:
            return super().choose(positions, masks, streams)
        return self.search(positions, masks, streams).actions

    def search(self, positions: Positions, masks: np.ndarray, streams: np.ndarray) -> SearchResult:
        search = GumbelSearch(
            self.game,
            len(positions),
            self.simulations,
            children=CHILDREN,
            value_scale=VALUE_SCALE,
            explore=False,
        )
        self._make_evaluator = self._make_evaluator or self.network.evaluators()
        return search.run(self._make_evaluator(), positions, masks, streams)
