"""What is checked, settled and built before a run starts."""

import pkgutil

from ...agents import load_model
from ...agents.networks.base import Network
from ...agents.networks.build import build_network
from ...agents.networks.config import KINDS
from ...agents.networks.devices import one_torch_thread, resolve_device, seeded_torch
from ...agents.networks.model_file import Model, set_weights
from ...agents.networks.precision import fastest_precision
from ...agents.networks.sizing import check_training_fits
from ...agents.registry import identity_of, split_search
from ...core.storage import Arrays
from ...envs import get_game
from ...envs.compiling.cache import is_users
from ...envs.conformance import check_play
from ..algorithm import Algorithm
from ..cluster import prepare_ray
from ..config import ALGORITHMS, TrainConfig
from .checkpoints import Checkpoint
from .users_algorithm import UsersAlgorithm


def settled(config: TrainConfig) -> TrainConfig:
    """Check the game and the agents that a config names, and settle its device and precision."""
    game = get_game(config.game)
    if is_users(type(game)):
        check_play(game)
    evaluation = config.evaluation
    opponents = config.opponents.names(config.resolved)
    for name in (evaluation.opponent, *evaluation.final_opponents, *opponents):
        config.resolved.make_agent(name, game, config.seed)
    if config.backend == "ray":
        prepare_ray(config.ray_address)

    device = resolve_device(config.device)
    precision = config.precision
    if precision == "auto":
        precision = fastest_precision(game, config.network, device, config.learner.batch_size)
    return config.model_copy(update={"device": device, "precision": precision})


@one_torch_thread()
def prepare(config: TrainConfig, checkpoint: Checkpoint | None = None) -> tuple[Network, Algorithm]:
    """Build the network and the algorithm that a run starts with, or goes on with."""
    network = _first_network(config, checkpoint)

    built_in = ALGORITHMS.get(config.algorithm)
    algorithm_class = pkgutil.resolve_name(built_in) if built_in else UsersAlgorithm
    with seeded_torch(config.seed):
        algorithm = algorithm_class(config, network)

    if checkpoint:
        algorithm.restore(checkpoint.snapshot(network.game))
        checkpoint.model.arrays.clear()  # They take as much memory as the replay buffer.
    return network, algorithm


def _first_network(config: TrainConfig, checkpoint: Checkpoint | None) -> Network:
    """Build the network from the checkpoint, or else from `start_from`, or else afresh."""
    game = get_game(config.game)
    check_training_fits(game, config.network, config.learner.batch_size, config.device)

    if checkpoint:
        network = _network_from(checkpoint.model, checkpoint.live_weights(), config)
    elif config.start_from is not None:
        model = _starting_model(config.start_from, config)
        network = _network_from(model, model.weights(), config)
    else:
        network = build_network(game, config.network, config.seed)

    # A user's algorithm may play the opponents without a collector, which would note them.
    for name in config.opponents.names(config.resolved):
        network.provenance.seen |= {identity_of(config.resolved.make_agent(name, game, 0))}
    return network.playing_for(config.reward).placed(config.device, config.precision)


def _network_from(model: Model, weights: Arrays, config: TrainConfig) -> Network:
    """Build the run's network with these weights, and with the history of `model`."""
    seed = model.header.get("seed", config.seed)
    network = build_network(get_game(config.game), config.network, seed)
    try:
        set_weights(network, weights)
    except RuntimeError:
        raise ValueError(f"the saved weights no longer fit {config.network.kind}") from None
    network.provenance.seen = model.seen
    return network


def _starting_model(name: str, config: TrainConfig) -> Model:
    """Load the model that a run starts from, and give it just the heads that the run lists."""
    game = get_game(config.game)
    if named := config.resolved.models.get(name):
        start = named.model.network(game)
    else:
        start = load_model(split_search(name).source, game)
    _check_start_fits(start, config)
    if start.config == config.network:
        return Model.of(start)

    # The seed of a user's network may decide constants that are not among its weights.
    seed = config.seed if start.config.kind in KINDS else start.provenance.seed
    network = build_network(start.game, config.network, seed)
    network.load_state_dict(start.state_dict(), strict=False)
    network.provenance.seen = start.provenance.seen
    return Model.of(network)


def _check_start_fits(start: Network, config: TrainConfig) -> None:
    """Refuse a starting network whose shape is not the run's, or whose heads have other sizes."""
    wanted = config.network
    where = f"start_from: {config.start_from}"
    may_differ = {"heads"} | {key for key, _ in wanted if config.why_ignored(f"network.{key}")}
    if start.config.model_dump(exclude=may_differ) != wanted.model_dump(exclude=may_differ):
        raise ValueError(
            f"{where} is for {start.game.name} with {start.config}, but this run has {wanted}"
        )
    for name, size in start.config.heads.items():
        if wanted.heads.get(name, size) != size:
            raise ValueError(
                f"{where} has a head {name!r} of size {size}, not {wanted.heads[name]}: give the "
                "new one another name"
            )
