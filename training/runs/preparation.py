"""What is checked and settled before a run starts."""

from ...agents import allow_network, make_agent
from ...agents.networks.base import Network
from ...agents.networks.devices import resolve_device
from ...agents.networks.kinds.build import build_network
from ...agents.networks.model_file import load_model, set_weights, weights_of, without_extras
from ...agents.networks.precision import fastest_precision
from ...core.import_paths import is_import_path, require_extra
from ...core.storage import Arrays
from ...envs import Positions, get_game
from ..config import TrainConfig
from ..config_files import override


def first_network(config: TrainConfig, checkpoint: Arrays | None = None) -> Network:
    """The network that a run starts or goes on with, checked, and on its device."""
    game = get_game(config.game)
    network = build_network(game, config.network, config.seed)
    if checkpoint:
        set_weights(network, without_extras(checkpoint))
    elif config.start_from is not None:
        model = load_model(config.start_from)
        if (model.game.name, model.config) != (game.name, config.network):
            raise ValueError(
                f"start_from: {config.start_from} is for {model.game.name} with {model.config}, "
                f"but this run is {game.name} with {config.network}"
            )
        set_weights(network, weights_of(model))
    network.evaluate(Positions.start(game, 2))
    return network.placed(config.device, config.precision)


def check_ready(config: TrainConfig) -> TrainConfig:
    """Check all that a new run depends on besides its config, and settle the device."""
    config.check_placement()
    config = settled(config)
    first_network(config)
    return config


def settled(config: TrainConfig) -> TrainConfig:
    evaluation = config.evaluation
    if is_import_path(config.network.kind):
        allow_network(config.network.kind)  # To train with it is to ask for it.
    for name in (evaluation.opponent, *evaluation.final_opponents, *config.opponents.agents):
        make_agent(name, config.game, config.seed)
    if config.backend == "ray":
        require_extra("ray", "ray")
    device, precision = resolve_device(config.device), config.precision
    if precision == "auto":
        precision = fastest_precision(get_game(config.game), config.network, device)
    return override(config, {"device": device, "precision": precision})
