"""What is checked and settled before a run starts."""

import inspect

from ...agents import allow_network, load_model, make_agent
from ...agents.networks.base import Network
from ...agents.networks.devices import one_torch_thread, resolve_device, seeded_torch
from ...agents.networks.kinds.build import build_network
from ...agents.networks.model_file import set_weights, weights_of, without_extras
from ...agents.networks.precision import fastest_precision
from ...agents.networks.sizing import check_training_fits
from ...agents.registry import without_search
from ...core.import_paths import import_named, is_import_path, require_extra
from ...core.storage import Arrays
from ...envs import Positions, get_game
from ...envs.conformance import check_play
from ..config import TrainConfig
from ..config_files import override
from ..learning.algorithm import Algorithm
from ..registry import ALGORITHMS
from .handover import snapshot_in

METHODS = ("iterate", "snapshot", "restore")


@one_torch_thread()
def prepare(config: TrainConfig, checkpoint: Arrays | None = None) -> tuple[Network, Algorithm]:
    """The network and the algorithm that a run starts or goes on with, both checked."""
    network = _first_network(config, checkpoint)
    built_in = ALGORITHMS.get(config.algorithm)
    make = import_named(built_in.import_path if built_in else config.algorithm)
    try:
        inspect.signature(make).bind(config, network)
    except TypeError as error:
        raise ValueError(f"{config.algorithm} must take (config, network): {error}") from None
    with seeded_torch(config.seed):
        algorithm = make(config, network)
    if missing := [name for name in METHODS if not callable(getattr(algorithm, name, None))]:
        raise ValueError(f"{config.algorithm} is no Algorithm: it has no {' or '.join(missing)}")
    if checkpoint:
        algorithm.restore(snapshot_in(checkpoint))
        checkpoint.clear()  # It is as large as the buffer.
    return network, algorithm


def _first_network(config: TrainConfig, checkpoint: Arrays | None) -> Network:
    game = get_game(config.game)
    check_training_fits(game, config.network, config.learner.batch_size, config.device)
    network = build_network(game, config.network, config.seed).playing_for(config.reward)
    if checkpoint:
        weights = without_extras(checkpoint)
    elif config.start_from is not None:
        model = load_model(without_search(config.start_from), game)
        if model.config != config.network:
            raise ValueError(
                f"start_from: {config.start_from} is for {game.name} with {model.config}, "
                f"but this run has {config.network}"
            )
        weights = weights_of(model)
    else:
        weights = weights_of(network)
    try:
        set_weights(network, weights)
    except RuntimeError:
        raise ValueError(f"the saved weights no longer fit {config.network.kind}") from None
    network.evaluate(Positions.start(game, 2))
    return network.placed(config.device, config.precision)


def settled(config: TrainConfig) -> TrainConfig:
    """Check the game and the agents that a config names, and settle its device and precision."""
    evaluation, game = config.evaluation, get_game(config.game)
    if is_import_path(config.game):
        check_play(game)
    if is_import_path(config.network.kind):
        allow_network(config.network.kind)  # To train with it is to ask for it.
    for name in (evaluation.opponent, *evaluation.final_opponents, *config.opponents.names):
        make_agent(name, config.game, config.seed)
    if config.backend == "ray":
        require_extra("ray", "ray")
    device, precision = resolve_device(config.device), config.precision
    if precision == "auto":
        precision = fastest_precision(game, config.network, device)
    return override(config, {"device": device, "precision": precision})
