"""Search as one call: a network and positions go in, and better moves come out."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from torch import nn

from ...core.checks import check_flag, check_integer, check_number, check_seed
from ...core.memory import require_memory
from ...core.threads import ThreadPool, available_cores
from ...envs import Game, Positions, get_game
from ...envs.interfaces.conventions import pays_points
from ...envs.kernels.randomness import Chance, as_streams
from ..base import MAX_SIMULATIONS
from ..networks.base import Evaluate, Network, check_positions, not_training, usable_threads
from ..networks.devices import one_torch_thread
from ..networks.kinds.users import as_network
from .gumbel import GumbelSearch, SearchResult
from .tree import Constants, Trees

TREE_BYTES = 150_000_000  # For one thread, unless a single tree needs more.
MOST_TREES = 1024
FEWEST_CHILDREN, MOST_CHILDREN = 8, 48
SOFT_VALUE_SCALE = 0.2
LEAST_SIMULATIONS_FOR_A_THREAD = 2048


@dataclass(frozen=True)
class Found:
    """What a search found. Each array has a row for each position."""

    game: Game
    """That of the positions."""
    actions: np.ndarray
    """`int64` (positions,): the move to play."""
    values: np.ndarray
    """`float32` (positions, seats): the value under `policy`, the mover's first."""
    candidates: np.ndarray
    """`int16` (positions, children): the moves that the search considered, padded with -1."""
    candidate_policy: np.ndarray
    """`policy` for just those, which is smaller to store."""
    candidate_visits: np.ndarray
    """Likewise."""
    candidate_q_values: np.ndarray
    """Likewise."""

    @cached_property
    def policy(self) -> np.ndarray:
        """`float32` (positions, actions): the improved policy, which is the target to learn from.

        It sums to 1 over the candidates.
        """
        return by_action(self.game, self.candidates, self.candidate_policy)

    @cached_property
    def visits(self) -> np.ndarray:
        """`int32` (positions, actions): simulations through each move. A proof ends them early."""
        return by_action(self.game, self.candidates, self.candidate_visits)

    @cached_property
    def q_values(self) -> np.ndarray:
        """`float32` (positions, actions, seats): the value of each move, the mover's first.

        A candidate with no visit has the paper's completed value, and any other move has NaN.
        """
        return by_action(self.game, self.candidates, self.candidate_q_values, np.nan)


def by_action(
    game: Game, candidates: np.ndarray, sparse: np.ndarray, fill: float = 0
) -> np.ndarray:
    """(positions, actions, …) from `sparse` (positions, children, …)."""
    dense = np.full((len(candidates), game.actions, *sparse.shape[2:]), fill, sparse.dtype)
    rows, slots = np.nonzero(candidates >= 0)
    dense[rows, candidates[rows, slots]] = sparse[rows, slots]
    return dense


@dataclass
class _Workspace:
    """What one thread keeps between runs. An evaluator remembers the positions that it has met."""

    trees: GumbelSearch
    make_evaluator: Callable[[], Evaluate] | None = None
    evaluate: Evaluate | None = None


class Search:
    """Gumbel search (Danihelka et al., 2022) for many positions at once, with any number of seats.

    Args:
        simulations: For each position.
        children: The most moves that a node considers. By default, the square root of
            `simulations`, from 8 to 48.
        value_scale: The paper's c_scale: how far values may overrule the policy at the root. By
            default 1, which picks the best moves, or with `explore` 0.2, which keeps targets soft.
        explore: Whether moves are drawn with Gumbel noise, as in self-play. A leaf with a win in
            one is then proved without the network.
        reward: `outcome` or `points`: what the network's values stand for, and the seats play for.
        threads: By default, one for each core.
        batch_size: The most positions that a thread searches at once. By default, as many as fit
            in 150 MB, up to 1,024.
        c_visit: The paper's: values weigh as `(c_visit + the most visits) * value_scale` logits.
        c_puct: How much PUCT explores, below the root.
        fpu_reduction: First-play urgency: an untried move counts as this much worse than its node.
        prior_temperature: Flattens the policy in PUCT, so that a long search finds its mistakes.
        backup_temperature: A child's weight in its parent's value falls by a factor of e for each
            such step that it lags the best. A large one gives the plain mean.
    """

    def __init__(
        self,
        game: str | Game,
        simulations: int = 32,
        *,
        children: int | None = None,
        value_scale: float | None = None,
        explore: bool = False,
        reward: str = "outcome",
        seed: int | None = None,
        threads: int | None = None,
        batch_size: int | None = None,
        c_visit: float = 50,
        c_puct: float = 1.5,
        fpu_reduction: float = 0.2,
        prior_temperature: float = 2,
        backup_temperature: float = 0.125,
    ) -> None:
        self.game = game = get_game(game)
        self.simulations = check_integer("simulations", simulations, 1, MAX_SIMULATIONS)
        self.threads = available_cores() if threads is None else threads
        check_integer("threads", self.threads, 1, 4096)
        if children is None:
            children = min(max(math.isqrt(self.simulations), FEWEST_CHILDREN), MOST_CHILDREN)
        if value_scale is None:
            value_scale = SOFT_VALUE_SCALE if explore else 1
        children = check_integer("children", children, 1, 32_767)
        tree = (self.simulations + 1) * Trees.node_bytes(game, children)
        if batch_size is None:
            batch_size = max(1, min(MOST_TREES, TREE_BYTES // tree))
        self.batch_size = check_integer("batch_size", batch_size, 1, 2**31 // (simulations + 2))
        sizes = f"simulations={simulations:,}, children={children} and batch_size={batch_size:,}"
        require_memory(f"a search with {sizes}", self.batch_size * tree)
        self._for_points = pays_points(game, reward)
        constants = Constants(
            c_puct=check_number("c_puct", c_puct, 0, 1e6),
            fpu_reduction=check_number("fpu_reduction", fpu_reduction, -1000, 1000),
            prior_temperature=check_number("prior_temperature", prior_temperature, 1e-3, 1e6),
            backup_temperature=check_number("backup_temperature", backup_temperature, 1e-3, 1e6),
            c_visit=check_number("c_visit", c_visit, 0, 1e6),
            value_scale=check_number("value_scale", value_scale, 0, 1000),
        )
        self._settings = children, check_flag("explore", explore), self._for_points, constants
        self._idle: list[_Workspace] = []
        self.reset(seed)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_idle": []}

    def reset(self, seed: int | None = None) -> None:
        """Restart the random state that explores and breaks ties."""
        self._random = np.random.default_rng(check_seed(seed))

    def run(
        self,
        network: nn.Module | Evaluate,
        positions: Positions,
        *,
        masks: np.ndarray | None = None,
        streams: Chance = None,
    ) -> Found:
        """Search any number of unfinished positions.

        Args:
            network: A Fourfold network, a torch module of scaled observations, or a function from
                `Positions` to logits (positions, actions) and values (positions, seats), the
                mover's first. Only the calling thread calls a function.
            masks: (positions, actions): the moves to choose among. By default, all legal ones.
            streams: As in `Positions.random_moves`, in place of the search's own random state.
        """
        check_positions(positions, self.game)
        allowed = self._allowed(positions, masks)
        streams = as_streams(self._random if streams is None else streams, len(positions))
        if isinstance(network, Network) and (network.reward == "points") != self._for_points:
            raise ValueError(f"this network needs a search with reward={network.reward!r}")
        if isinstance(network, nn.Module):
            with not_training(network), one_torch_thread():
                network = as_network(network, self.game)
                threads = usable_threads(network, self.threads)
                found = self._search(network.evaluators(), threads, positions, allowed, streams)
        elif callable(network):
            found = self._search(lambda: network, 1, positions, allowed, streams)
        else:
            raise ValueError(f"run() takes a network or a function, not {network!r}")
        return Found(self.game, *found)

    def _lines(self) -> list[tuple[list[int], np.ndarray]]:
        """`GumbelSearch.lines`, after a run on one position."""
        return self._idle[-1].trees.lines()

    def _allowed(self, positions: Positions, masks: np.ndarray | None) -> np.ndarray:
        allowed = positions.masks()
        if masks is not None:
            if np.shape(masks) != allowed.shape:
                raise ValueError(f"expected masks of shape {allowed.shape}, not {np.shape(masks)}")
            allowed &= np.asarray(masks) != 0
        if not (movable := allowed.any(axis=1)).all():
            why = "its game is over" if positions.over[movable.argmin()] else "it allows no move"
            raise ValueError(f"position {movable.argmin()} cannot be searched: {why}")
        return allowed

    def _search(
        self,
        make_evaluator: Callable[[], Evaluate],
        threads: int,
        positions: Positions,
        masks: np.ndarray,
        streams: np.ndarray,
    ) -> SearchResult:
        count = len(positions)
        threads = min(threads, count * self.simulations // LEAST_SIMULATIONS_FOR_A_THREAD, count)
        bounds = np.linspace(0, count, max(1, threads) + 1).astype(int).tolist()

        def search_share(thread: int) -> list[SearchResult]:
            first, end = bounds[thread : thread + 2]
            size = max(1, min(self.batch_size, end - first))
            space = None
            with suppress(IndexError):
                space = self._idle.pop()  # Taken out, so that no two threads share it.
            if space is None or space.trees.games < size:
                space = _Workspace(GumbelSearch(self.game, size, self.simulations, *self._settings))
            if space.evaluate is None or space.make_evaluator is not make_evaluator:
                space.make_evaluator, space.evaluate = make_evaluator, make_evaluator()
            batches = [slice(at, min(at + size, end)) for at in range(first, max(1, end), size)]
            results = [
                space.trees.run(space.evaluate, positions[rows], masks[rows], streams[rows])
                for rows in batches
            ]
            self._idle.append(space)
            return results

        with ThreadPool(len(bounds) - 1) as pool:
            shares = pool.map(search_share, range(pool.size))
        results = (result for share in shares for result in share)
        return SearchResult(*map(np.concatenate, zip(*results, strict=True)))
