"""The training loop: iterate, measure, log and save until the budget is spent."""

import itertools
import time
from collections.abc import Callable
from contextlib import closing

from rich.console import Console
from torch.utils.tensorboard import SummaryWriter

from ..agents import make_agent
from ..agents.model_file import load_model, save_model, set_weights, weights_of, without_extras
from ..agents.network_agent import NetworkAgent
from ..agents.networks import Network, build_network
from ..agents.registry import with_threads
from ..agents.solvers import has_solver, make_solver
from ..agents.storage import Arrays
from ..envs import Positions, get_game
from ..envs.players import Player
from .algorithm import Algorithm
from .alphazero import AlphaZero
from .checkpoints import Progress, describe_training
from .config import TrainConfig
from .config_files import override
from .display import describe_strength, progress_bar, say
from .evaluation import evaluate
from .interrupts import Interrupts
from .mistakes import measure
from .position_files import read_positions
from .ppo import PPO
from .run_folder import Metrics, RunFolder

Callback = Callable[[Metrics], object]

_ALGORITHMS: dict[str, Callable[[TrainConfig, Network], Algorithm]] = {
    "alphazero": AlphaZero,
    "ppo": PPO,
}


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


class Trainer:
    def __init__(
        self,
        config: TrainConfig,
        folder: RunFolder,
        output: Console,
        progress: Progress,
        checkpoint: Arrays | None,
    ) -> None:
        self.config, self.folder, self.output, self.progress = config, folder, output, progress
        self.network = first_network(config, checkpoint)
        self.algorithm = _ALGORITHMS[config.algorithm](config, self.network)
        if checkpoint:
            self.algorithm.restore(checkpoint)
        self._saved = progress
        self._next_match = progress.seconds
        opponent = make_agent(config.evaluation.opponent, config.game, config.seed)
        self._opponent = with_threads(opponent, config.threads)
        game = self.network.game
        self._solver = make_solver(game) if has_solver(game) else None
        files = self._solver.test_sets() if self._solver else []
        self._test_sets = [read_positions(file, game) for file in files]

    @property
    def spent(self) -> float:
        return self.config.fraction_spent(self.progress.iteration, self.progress.seconds)

    def run(self, callback: Callback | None) -> None:
        """Train until the budget ends. On Ctrl-C or SIGTERM, save and raise KeyboardInterrupt."""
        with progress_bar(self.output, "Starting", None):
            _load_kernels(self.config)
        self._events = events = self._open_events()
        self._began = time.perf_counter() - self.progress.seconds
        with (
            closing(events),
            Interrupts() as interrupts,
            progress_bar(self.output, "Training", 1) as show,
        ):
            while self.spent < 1 and not interrupts.requested:
                metrics = self._iterate(interrupts)
                self.folder.append_metrics(metrics)
                for name, value in metrics.items():
                    if not isinstance(value, str):
                        events.add_scalar(name, value, self.progress.iteration)
                unit = "simulations" if "simulations_per_second" in metrics else "positions"
                show(completed=self.spent, detail=f"{metrics[f'{unit}_per_second']:,.0f} {unit}/s")
                if self.progress.seconds - self._saved.seconds >= self.config.checkpoint_seconds:
                    self._save()
                if callback:
                    try:
                        callback(metrics)
                    except BaseException:
                        self._save()
                        raise
            self._save()
        if interrupts.requested:
            raise KeyboardInterrupt

    def _open_events(self) -> SummaryWriter:
        # TensorBoard reads files in the order of their names, which begin with a whole second.
        folder = self.folder.tensorboard
        if any(time.time() - path.stat().st_mtime < 1 for path in folder.glob("*")):
            time.sleep(1)
        return SummaryWriter(str(folder), purge_step=self.progress.iteration + 1)

    def _iterate(self, interrupts: Interrupts) -> Metrics:
        before, started = self.progress, time.perf_counter()
        metrics: Metrics = self.algorithm.iterate(before.iteration, self.spent)
        now, positions = time.perf_counter(), metrics.pop("new_positions")
        metrics["positions_per_second"] = rate = positions / (now - started)
        if self.config.algorithm == "alphazero":
            metrics["simulations_per_second"] = rate * self.config.selfplay.simulations
        self.progress = Progress(
            iteration=before.iteration + 1,
            seconds=now - self._began,
            games=before.games + metrics.pop("new_games"),
            positions=before.positions + positions,
        )
        metrics = self.progress._asdict() | metrics

        due = self.progress.seconds >= self._next_match or self.spent >= 1
        if due and self.config.evaluation.games and not interrupts.requested:
            with interrupts.may_cut_short():
                metrics |= self._play_match()
                say(self.output, describe_strength(metrics))
            self.progress = self.progress._replace(seconds=time.perf_counter() - self._began)
            self._next_match = self.progress.seconds + self.config.evaluation.every_seconds
        return metrics

    def _play_match(self) -> Metrics:
        config = self.config
        agent = with_threads(NetworkAgent("network", self.network), config.threads)
        match = evaluate(agent, self._opponent, config.game, config.evaluation.games, config.seed)
        metrics: Metrics = {"opponent": config.evaluation.opponent, "score": match.score}
        metrics["score_low"], metrics["score_high"] = match.interval
        if self._solver:
            judged = measure(Player("network", agent), self._test_sets, self._solver, config.seed)
            metrics["mistake_rate"] = judged.overall.rate
        return metrics

    def _save(self) -> None:
        if self.progress != self._saved:
            # The model goes first: a finished checkpoint must never stand beside an older model.
            network, config = self.network, self.config
            save_model(network, self.folder.model, describe_training(config, self.progress))
            self.folder.flush_metrics()  # Or a power cut could leave a gap in them.
            self._events.flush()
            self.folder.checkpoints.write(network, config, self.progress, self.algorithm.snapshot())
            self._saved = self.progress


def _load_kernels(config: TrainConfig) -> None:
    """Rehearse on a tiny scale, so that compiling does not count against the budget."""
    tiny = {
        "threads": 1,
        "backend": "local",
        "selfplay": {"games": 4, "simulations": 2},
        "learner": {"batch_size": 8, "buffer_size": 2, "reuse": 1, "learning_rate": 1e-6},
    }
    network = build_network(get_game(config.game), config.network, 0)
    network.placed(config.device, config.precision)
    rehearsal = _ALGORITHMS[config.algorithm](override(config, tiny), network)
    for iteration in itertools.count():
        if "policy_loss" in rehearsal.iterate(iteration, 0):
            break
    evaluate(NetworkAgent("network", network), "minimax:1", games=1)
