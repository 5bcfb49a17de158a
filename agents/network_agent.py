"""A network as an agent: alone, or with search."""

from collections.abc import Callable

import numpy as np

from ..envs import Positions
from .devices import one_torch_thread
from .networks import Network
from .picking import ScoringAgent
from .search import GumbelSearch

CHILDREN = 16
VALUE_SCALE = 0.2
MOST_TREES = 128
MOST_NODES = 100_000  # In one thread's trees: about 150 MB with 256 actions.


class NetworkAgent(ScoringAgent):
    """Plays the network's favourite legal move, or searches if it has `simulations`."""

    def __init__(
        self, name: str, network: Network, seed: int | None = None, simulations: int = 0
    ) -> None:
        super().__init__(name, network.game, seed)
        self.network = network
        self.simulations = simulations
        if simulations:
            self.chunk_size = max(1, min(MOST_TREES, MOST_NODES // simulations))

    def _in_chunks(self, choose: Callable[[slice], np.ndarray], count: int) -> np.ndarray:
        with one_torch_thread():
            return super()._in_chunks(choose, count)

    def score(self, positions: Positions) -> np.ndarray:
        return np.ascontiguousarray(self.network.evaluate(positions)[0])

    def choose(self, positions: Positions, masks: np.ndarray, streams: np.ndarray) -> np.ndarray:
        if not self.simulations:
            return super().choose(positions, masks, streams)
        search = GumbelSearch(
            self.game,
            len(positions),
            self.simulations,
            children=CHILDREN,
            value_scale=VALUE_SCALE,
            explore=False,
        )
        return search.run(self.network.evaluate, positions, masks, streams).actions
