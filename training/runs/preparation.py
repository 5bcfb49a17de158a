"""What is checked and settled before a run starts."""

import pkgutil

from ...agents import load_model, make_agent
from ...agents.networks.base import Network
from ...agents.networks.devices import one_torch_thread, resolve_device, seeded_torch
from ...agents.networks.kinds.build import build_network
from ...agents.networks.model_file import Model, set_weights
from ...agents.networks.precision import fastest_precision
from ...agents.networks.sizing import check_training_fits
from ...agents.registry import BoundName, identity_of, split_search
from ...envs import get_game
from ...envs.compiling.cache import is_users
from ...envs.conformance import check_play
from ..algorithm import Algorithm
from ..cluster import prepare_ray
from ..config import ALGORITHMS, TrainConfig
from ..config_files import settings_of
from .checkpoints import Checkpoint
from .users_algorithm import UsersAlgorithm, snapshot_in


@one_torch_thread()
def prepare(config: TrainConfig, checkpoint: Checkpoint | None = None) -> tuple[Network, Algorithm]:
    """The network and the algorithm that a run starts or goes on with, both checked."""
    network = _first_network(config, checkpoint.model if checkpoint else None)
    built_in = ALGORITHMS.get(config.algorithm)
    with seeded_torch(config.seed):
        algorithm = (pkgutil.resolve_name(built_in) if built_in else UsersAlgorithm)(
            config, network
        )
    if checkpoint:
        snapshot = snapshot_in(checkpoint.model.arrays)
        if _has_other_opponents(config, checkpoint):
            # Unfinished games were seated under the old settings.
            snapshot = {name: it for name, it in snapshot.items() if not name.startswith("games/")}
        algorithm.restore(snapshot)
        checkpoint.model.arrays.clear()  # It is as large as the buffer.
    return network, algorithm


def _has_other_opponents(config: TrainConfig, checkpoint: Checkpoint) -> bool:
    now, keys = settings_of(config), (key for key in checkpoint.settings if "opponents." in key)
    return any(now.get(key) != checkpoint.settings[key] for key in keys)


def _first_network(config: TrainConfig, model: Model | None) -> Network:
    game, start = get_game(config.game), config.start_from
    check_training_fits(game, config.network, config.learner.batch_size, config.device)
    if model is None and start is not None:
        first = load_model(start if isinstance(start, BoundName) else split_search(start)[0], game)
        if first.config != config.network:
            raise ValueError(
                f"start_from: {start} is for {game.name} with {first.config}, "
                f"but this run has {config.network}"
            )
        model = Model.of(first)
    seed = model.header.get("seed", config.seed) if model else config.seed
    network = build_network(game, config.network, seed).playing_for(config.reward)
    if model:
        try:
            set_weights(network, model.weights())
        except RuntimeError:
            raise ValueError(f"the saved weights no longer fit {config.network.kind}") from None
        network.provenance.seen = model.seen
    others = (make_agent(name, game, 0) for name in config.opponents.names)
    network.provenance.seen |= {*map(identity_of, others)}
    return network.placed(config.device, config.precision)


def settled(config: TrainConfig) -> TrainConfig:
    """Check the game and the agents that a config names, and settle its device and precision."""
    evaluation, game = config.evaluation, get_game(config.game)
    if is_users(type(game)):
        check_play(game)
    for name in (evaluation.opponent, *evaluation.final_opponents, *config.opponents.names):
        make_agent(name, config.game, config.seed)
    if config.backend == "ray":
        prepare_ray(config.ray_address)
    device, precision = resolve_device(config.device), config.precision
    if precision == "auto":
        precision = fastest_precision(game, config.network, device)
    return config.model_copy(update={"device": device, "precision": precision})
