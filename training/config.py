"""The settings of a training run. Each field holds all the rules of its setting."""

import re
from enum import Enum, auto
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from ..agents.networks.config import NetworkConfig
from ..agents.populations import MOST_MEMBERS, MOST_WEIGHT, expanded, members_of
from ..agents.registry import NameSetting
from ..core.checks import check_choice
from ..core.import_paths import check_import_path, is_import_path
from ..core.settings import Needs, Options, Settings, fields_along
from ..core.threads import available_cores
from ..envs import get_game
from ..envs.registry import portable_name

MOST_THREADS = 256
MOST_EXAMPLES = 65_536  # At once: games in progress, or a batch.
MAX_TREE_NODES = 4_000_000

# Named, not imported, since configs need no torch.
ALGORITHMS = {
    "alphazero": "fourfold.training.alphazero:AlphaZero",
    "ppo": "fourfold.training.ppo:PPO",
}


class Role(Enum):
    FIXED = auto()
    """A checkpoint makes sense only under the value that it was written with."""
    RESULTS = auto()
    """It bears only on the final results, which a finished run can play again."""
    PLACEMENT = auto()
    """It says where the work is done, also that of a finished run."""
    TRAINING = auto()
    """It is for the algorithm to heed, and not for the run around it."""


FIXED, RESULTS, PLACEMENT, TRAINING = Role

# What a user's algorithm needs is known only once it has run.
ALPHAZERO = Needs("algorithm=alphazero", lambda run: run.algorithm != "ppo")
MUON = Needs("learner.optimiser=muon", lambda run: run.learner.optimiser == "muon")
RAY = Needs("backend=ray", lambda run: run.backend == "ray")
POOL = Needs("a share for opponents.pool", lambda run: run.opponents.pool > 0)
OTHERS = Needs(
    "a share for opponents.pool or opponents.fixed", lambda run: run.opponents.has_others
)
NAMED = Needs("opponents.agents", lambda run: bool(run.opponents.agents))
OWN_CODE = Needs(
    "an algorithm or a loss of your own",
    lambda run: run.algorithm not in ALGORITHMS or run.learner.loss is not None,
)


class SelfPlayConfig(Settings):
    """The `selfplay` settings."""

    games: Annotated[int, FIXED] = Field(512, ge=1, le=MOST_EXAMPLES)
    """Games in progress, shared out among the threads. PPO plays them out in each iteration."""
    moves: Annotated[int, ALPHAZERO] = Field(16, ge=1, le=1024)
    """Moves made in each of them in one iteration."""
    simulations: Annotated[int, ALPHAZERO] = Field(32, ge=2, le=10_000)
    """Of the search, for each move."""
    children: Annotated[int, ALPHAZERO, FIXED] = Field(16, ge=2, le=256)
    """The most moves that a node of the search considers."""
    value_scale: Annotated[float, ALPHAZERO] = Field(0.2, gt=0, le=10)
    """How far values may overrule the policy: the paper's c_scale. Too high favours noisy
    values."""
    opening_moves: int = Field(0, ge=0, le=1024)
    """Each game starts after up to this many random moves that offer no win and no point."""
    shortest_opening: int = Field(0, ge=0, le=1024)
    """The fewest such moves, unless that is more than `opening_moves`."""
    wandering: Annotated[float, ALPHAZERO] = Field(0.0, ge=0, le=1)
    """The chance that a seat goes on making quiet random moves, for a random part of a game."""
    easing: Annotated[float, ALPHAZERO] = Field(0.0, ge=0, le=1)
    """The chance that a seat which is clearly winning makes a quiet random move instead."""
    value_lambda: Annotated[float, ALPHAZERO] = Field(0.7, ge=0, le=1)
    """1 trains the value on the result alone, and 0 on the search's value alone."""
    save_games: float = Field(0.0, ge=0, le=1)
    """The share of the games that go to the run's `games.jsonl`."""

    @property
    def opening_range(self) -> tuple[int, int]:
        return min(self.shortest_opening, self.opening_moves), self.opening_moves

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.games * self.simulations > MAX_TREE_NODES:
            raise ValueError(f"games times simulations must be at most {MAX_TREE_NODES:,}")
        return self


class LearnerConfig(Settings):
    """The `learner` settings."""

    optimiser: Literal["adamw", "muon"] = "adamw"
    """`muon` takes orthogonal steps in the weight matrices, and AdamW's in the rest."""
    muon_weights: Annotated[Literal["hidden", "matrices"], MUON] = "hidden"
    """Which weights Muon updates. `hidden` is every hidden linear or convolutional layer.
    `matrices` is every two-dimensional weight, output layers included, as in 0.2."""
    batch_size: int = Field(1024, ge=1, le=MOST_EXAMPLES)
    """Positions in each step of the optimiser."""
    learning_rate: float = Field(0.002, gt=0, le=1000)
    """It is constant for half of the budget, and then falls linearly."""
    weight_decay: float = Field(0.01, ge=0, le=1)
    """Each step shrinks the weights by this times the learning rate."""
    value_weight: float = Field(1.0, ge=0, le=1000)
    """Of the value loss, beside the policy's."""
    reuse: Annotated[float, ALPHAZERO] = Field(4.0, gt=0, le=1000)
    """How many times a position is trained on, on average."""
    buffer_size: Annotated[int, ALPHAZERO] = Field(200_000, ge=1, le=10_000_000)
    """How many positions the replay buffer keeps."""
    average: float = Field(0.0, ge=0, lt=1)
    """The decay, for each step, of an average of the weights that is the run's model. 0 is none."""
    loss: str | None = None
    """`python:module:function`, in place of the algorithm's own."""

    @field_validator("loss")
    @classmethod
    def _named_loss(cls, name: str | None) -> str | None:
        return name if name is None else check_import_path(name)


class PPOConfig(Settings):
    epochs: int = Field(1, ge=1, le=100)
    """Passes over each iteration's games."""
    clip: float = Field(0.2, gt=0, le=1)
    """How far from 1 the ratio of a move's new probability to its old may pay."""
    entropy_weight: float = Field(0.05, ge=0, le=10)
    """Of the bonus that keeps the policy trying other moves."""
    gae_lambda: float = Field(0.7, ge=0, le=1)
    """1 takes advantages from the result alone, and 0 from the next value alone."""
    sampled: float = Field(1.0, ge=0.01, le=1)
    """The share of the positions that a pass learns from. It favours those with large errors."""


class OpponentsConfig(Settings):
    """Whom the network plays. `current`, `pool` and `fixed` are shares of the games."""

    current: float = Field(1.0, ge=0, le=1e6)
    """The share in which the present network has all seats."""
    pool: float = Field(0.0, ge=0, le=1e6)
    """The share against its past snapshots."""
    fixed: float = Field(0.0, ge=0, le=1e6)
    """The share against `agents`."""
    agents: list[NameSetting] = Field([], max_length=MOST_MEMBERS)
    """The fixed opponents. A run's `checkpoints`, or an experiment, stands for its networks."""
    weights: list[Annotated[float, Field(ge=0, le=MOST_WEIGHT)]] = Field([])
    """The odds of each of `agents`, which a folder's networks share. By default, 1 for each."""
    temperature: Annotated[float, NAMED] = Field(0.0, ge=0, le=1000)
    """At 0, a network among `agents` plays its best move. At 1, it samples, as snapshots do."""
    pool_size: Annotated[int, POOL] = Field(8, ge=1, le=100)
    """How many of the newest snapshots are kept."""
    snapshot_every: Annotated[int, POOL] = Field(50, ge=1, le=10**9)
    """Iterations between two snapshots."""
    weighting: Annotated[Literal["uniform", "losses"], OTHERS] = "uniform"
    """With `losses`, an opponent's odds grow with the square of the share that is lost to it."""
    mixed: Annotated[bool, OTHERS] = False
    """Whether each of the other seats draws its own from the pool and the fixed agents."""
    partner: NameSetting | None = None
    """Who plays the network's partners: an agent, or for each game one of a folder's networks."""
    foresee: Annotated[bool, ALPHAZERO, OTHERS] = False
    """Whether the search asks the others what they would reply."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not (self.current or self.pool or self.fixed):
            raise ValueError("give current, pool or fixed a share above 0")
        if bool(self.fixed) != bool(self.agents):
            raise ValueError("fixed and agents go together: give both a share and names")
        if self.weights and len(self.weights) != len(self.agents):
            raise ValueError(
                f"weights needs one for each of the {len(self.agents)} agents, not {self.weights}"
            )
        if self.weights and not any(self.weights):
            raise ValueError("at least one of the weights must be above 0")
        return self

    def population(self) -> tuple[list[str], list[float]]:
        """The fixed opponents, with each folder's networks in its place, and their weights."""
        return expanded(self.agents, self.weights or [1] * len(self.agents))

    @property
    def partners(self) -> list[str]:
        return [] if self.partner is None else members_of(self.partner)

    @property
    def names(self) -> list[str]:
        """Those of the population, and then of any partners."""
        return self.population()[0] + self.partners

    @property
    def has_others(self) -> bool:
        return bool(self.pool or self.agents or self.partner is not None)


class EvaluationConfig(Settings):
    opponent: NameSetting = "minimax:2"
    """Whom the network plays, without search, while it trains."""
    games: int = Field(200, ge=0, le=100_000)
    """In each of those matches. 0 turns them off."""
    every_seconds: float = Field(15, ge=0, le=1e6)
    """The time between two of them."""
    final_opponents: Annotated[list[NameSetting], RESULTS] = Field(
        ["random", "minimax:1", "minimax:2"], max_length=MOST_MEMBERS
    )
    """Whom it plays when the run ends."""
    final_games: Annotated[int, RESULTS] = Field(200, ge=0, le=100_000)
    """Against each of those. 0 turns the final table off."""
    final_simulations: Annotated[int, RESULTS] = Field(128, ge=0, le=100_000)
    """The final table also shows the network with this much search, unless it is 0."""
    foresee: Annotated[bool, RESULTS] = False
    """Whether that search asks each opponent what it would reply."""
    scorecard: Annotated[bool, RESULTS] = True
    """Whether the run ends with its scorecard, unless `final_games` is 0 or the game has none."""


class TrainConfig(Settings):
    """Every setting of a run, from `load_config`. The settings page lists them all."""

    game: Annotated[str, FIXED]
    """Such as `connect_four`, `four_by_four:teams` or `python:module:factory`."""
    algorithm: Annotated[str, FIXED] = "alphazero"
    """`alphazero`, `ppo` or `python:module:Class`."""
    reward: Annotated[Literal["outcome", "points"], FIXED] = "outcome"
    """Whether a seat plays to win, or for its total."""
    minutes: float | None = Field(None, gt=0, le=1e6)
    """A budget of wall time, with the matches on the way, but not compiling or the final
    results."""
    iterations: int | None = Field(None, ge=1, le=10**9)
    """A budget in place of `minutes`."""
    seed: Annotated[int, FIXED] = Field(0, ge=0, le=2**63 - 1)
    """With `iterations` on a CPU, the same seed and threads give the same weights."""
    threads: Annotated[int, PLACEMENT] = Field(
        default_factory=lambda: min(available_cores(), MOST_THREADS), ge=1, le=MOST_THREADS
    )
    """By default, one for each core that the process may use, within any container's quota."""
    device: Annotated[Literal["auto", "cpu", "cuda", "mps"], PLACEMENT] = "cpu"
    """Where the network runs. `auto` takes a GPU if there is one."""
    precision: Annotated[Literal["auto", "float32", "bfloat16"], PLACEMENT] = "auto"
    """Of the layers. On a GPU, `auto` times both."""
    backend: Annotated[Literal["local", "ray"], TRAINING] = "local"
    """Whether games are played on threads, or on Ray's actors."""
    ray_address: str | None = None
    """`HOST:PORT`, or `auto` for a Ray that runs on this machine. Without it, a new one starts."""
    actors: Annotated[int | None, RAY, TRAINING] = Field(None, ge=1, le=4096)
    """How many share `selfplay.games`. By default, one for each CPU of the cluster."""
    learners: Annotated[int, RAY, TRAINING] = Field(1, ge=1, le=64)
    """How many of the cluster's nodes share each batch, the driver's among them."""
    max_staleness: Annotated[int, RAY, TRAINING] = Field(2, ge=0, le=1000)
    """Games that an actor played with weights more iterations old than this are dropped."""
    checkpoint_seconds: float = Field(60, ge=0, le=1e6)
    """How often the run is saved."""
    start_from: Annotated[NameSetting | None, FIXED] = None
    """A model, a run or `pretrained`, whose network and weights the run starts with."""
    network: Annotated[NetworkConfig, FIXED]
    """The shape of the network."""
    selfplay: Annotated[SelfPlayConfig, TRAINING] = SelfPlayConfig.model_validate({})
    """How games are played."""
    learner: Annotated[LearnerConfig, TRAINING] = LearnerConfig.model_validate({})
    """How the network learns from them."""
    ppo: Annotated[PPOConfig, TRAINING] = PPOConfig.model_validate({})
    """What only PPO reads."""
    opponents: Annotated[OpponentsConfig, TRAINING] = OpponentsConfig.model_validate({})
    """Whom the network plays."""
    evaluation: EvaluationConfig = EvaluationConfig.model_validate({})
    """How it is measured."""
    options: Annotated[Options, OWN_CODE, TRAINING] = Field({})
    """Any keys, for your code to read."""

    @field_validator("game", mode="before")
    @classmethod
    def _known_game(cls, name: Any) -> str:
        return portable_name(get_game(name))

    @field_validator("algorithm", mode="before")
    @classmethod
    def _known_algorithm(cls, name: Any) -> str:
        if is_import_path(name):
            return check_import_path(name)
        return check_choice("algorithm", name, ALGORITHMS)

    @field_validator("ray_address", mode="before")
    @classmethod
    def _plausible_address(cls, address: Any) -> Any:
        if not re.fullmatch(r"(auto|[\w.\[\]:-]+:[0-9]{1,5})?", str(address or "")):
            raise ValueError(f"it must be HOST:PORT or auto, not {address!r}")
        return address or None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.minutes is None) == (self.iterations is None):
            raise ValueError("give one budget: either minutes or iterations")
        if self.algorithm == "alphazero" and self.ppo != PPOConfig.model_validate({}):
            raise ValueError("the ppo settings need algorithm=ppo")
        self.network.check_fits(game := get_game(self.game))
        if self.reward == "points" and not game.has_points:
            raise ValueError(f"{game.name} has no points: leave out reward=points")
        if self.opponents.partner is not None and game.seats == game.sides:
            raise ValueError(f"{game.name} has no partners: leave out opponents.partner")
        return self

    def why_ignored(self, key: str) -> str | None:
        """Why a setting makes no difference to this run, if it makes none."""
        needs = (each for each in rules_of(key) if isinstance(each, Needs))
        return next((f"it needs {each.what}" for each in needs if not each.is_met(self)), None)

    def check_placement(self) -> None:
        """Not a validator, since a run that moves to the local backend keeps its address."""
        if self.ray_address and self.backend != "ray":
            raise ValueError("ray_address needs the ray backend too")

    @property
    def learners_in_use(self) -> int:
        """`learners` on Ray, and else 1."""
        return self.learners if self.backend == "ray" else 1

    @property
    def budget(self) -> str:
        """`minutes` or `iterations`, in words."""
        count, unit = (self.minutes, "minute") if self.minutes else (self.iterations, "iteration")
        return f"{count:.10g} {unit}{'s' * (count != 1)}"

    def fraction_spent(self, iterations: int, seconds: float) -> float:
        """How much of the budget is used up; 1 or more once the run is finished."""
        if self.minutes is not None:
            return seconds / (60 * self.minutes)
        return iterations / (self.iterations or 1)


def rules_of(key: str) -> list[Any]:
    """What the annotations of a setting and of its section hold."""
    return [each for field in fields_along(TrainConfig, key) for each in field.metadata]
