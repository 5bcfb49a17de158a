"""What is checked and settled before a run starts."""

import pkgutil

from ...agents import load_model, make_agent
from ...agents.networks.base import Network
from ...agents.networks.config import KINDS
from ...agents.networks.devices import one_torch_thread, resolve_device, seeded_torch
from ...agents.networks.kinds.build import build_network
from ...agents.networks.model_file import Model, set_weights
from ...agents.networks.precision import fastest_precision
from ...agents.networks.sizing import check_training_fits
from ...agents.registry import BoundName, identity_of, split_search
from ...core.storage import section
from ...envs import get_game
from ...envs.compiling.cache import is_users
from ...envs.conformance import check_play
from ..algorithm import Algorithm
from ..cluster import prepare_ray
from ..config import ALGORITHMS, TrainConfig
from ..config_files import settings_of
from ..migrations.checkpoints import upgrade_snapshot
from .checkpoints import LIVE, Checkpoint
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
        version = checkpoint.model.header["training"]["checkpoint"]
        snapshot = snapshot_in(checkpoint.model.arrays)
        snapshot = upgrade_snapshot(snapshot, version, checkpoint.settings)
        # Unfinished games were seated, and scores made, under the old settings.
        outdated = ("games/",) * _has_changed("opponents.", config, checkpoint)
        outdated += ("pool/fixed_scores",) * _has_changed("opponents.agents", config, checkpoint)
        snapshot = {name: it for name, it in snapshot.items() if not name.startswith(outdated)}
        algorithm.restore(snapshot)
        checkpoint.model.arrays.clear()  # It is as large as the buffer.
    return network, algorithm


def _has_changed(prefix: str, config: TrainConfig, checkpoint: Checkpoint) -> bool:
    now, keys = settings_of(config), (key for key in checkpoint.settings if key.startswith(prefix))
    return any(now.get(key) != checkpoint.settings[key] for key in keys)


def _first_network(config: TrainConfig, model: Model | None) -> Network:
    game, start = get_game(config.game), config.start_from
    check_training_fits(game, config.network, config.learner.batch_size, config.device)
    if model is None and start is not None:
        first = load_model(start if isinstance(start, BoundName) else split_search(start)[0], game)
        model = _with_its_heads(first, config)
    seed = model.header.get("seed", config.seed) if model else config.seed
    network = build_network(game, config.network, seed).playing_for(config.reward)
    if model:
        try:
            set_weights(network, section(LIVE, model.arrays) or model.weights())
        except RuntimeError:
            raise ValueError(f"the saved weights no longer fit {config.network.kind}") from None
        network.provenance.seen = model.seen
    others = (make_agent(name, game, 0) for name in config.opponents.names)
    network.provenance.seen |= {*map(identity_of, others)}
    return network.placed(config.device, config.precision)


def _with_its_heads(first: Network, config: TrainConfig) -> Model:
    """The model that a run starts from. It loses the heads that the run lacks, and gains others."""
    own, wanted, where = first.config, config.network, f"start_from: {config.start_from}"
    free = {"heads"} | {key for key, _ in wanted if config.why_ignored(f"network.{key}")}
    if own.model_dump(exclude=free) != wanted.model_dump(exclude=free):
        raise ValueError(f"{where} is for {first.game.name} with {own}, but this run has {wanted}")
    for name, size in own.heads.items():
        if wanted.heads.get(name, size) != size:
            raise ValueError(
                f"{where} has a head {name!r} of size {size}, not {wanted.heads[name]}: give the "
                "new one another name"
            )
    if own == wanted:
        return Model.of(first)
    seed = config.seed if own.kind in KINDS else first.provenance.seed  # It may decide constants.
    network = build_network(first.game, wanted, seed)
    network.load_state_dict(first.state_dict(), strict=False)
    network.provenance.seen = first.provenance.seen
    return Model.of(network)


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
        precision = fastest_precision(game, config.network, device, config.learner.batch_size)
    return config.model_copy(update={"device": device, "precision": precision})
