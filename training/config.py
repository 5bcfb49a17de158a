"""The settings of a training run, with their limits."""

import re
from typing import Any, Literal, Self, get_args

from pydantic import Field, ValidationInfo, field_validator, model_validator

from ..agents.networks.config import WINDOW_KINDS, NetworkConfig
from ..agents.registry import NameSetting
from ..core.checks import check_choice
from ..core.import_paths import check_import_path, is_import_path
from ..core.settings import Options, Settings
from ..core.threads import available_cores
from ..envs import get_game
from ..envs.registry import portable_name
from .registry import ALGORITHMS, BuiltIn

MOST_THREADS = 256
MOST_EXAMPLES = 65_536  # At once: games in progress, or a batch.
MAX_TREE_NODES = 4_000_000

_OF_THE_POOL = ("opponents.pool_size", "opponents.snapshot_every", "opponents.weighting")


class SelfPlayConfig(Settings):
    """The `selfplay` settings."""

    games: int = Field(512, ge=1, le=MOST_EXAMPLES)
    """Games in progress, shared out among the threads. PPO plays them out in each iteration."""
    moves: int = Field(16, ge=1, le=1024)
    """Moves made in each of them in one iteration."""
    simulations: int = Field(32, ge=2, le=10_000)
    children: int = Field(16, ge=2, le=256)
    value_scale: float = Field(0.2, gt=0, le=10)
    opening_moves: int = Field(0, ge=0, le=1024)
    """Each game starts after up to this many quiet random moves,"""
    shortest_opening: int = Field(0, ge=0, le=1024)
    """and at least this many, unless that is more."""
    wandering: float = Field(0.0, ge=0, le=1)
    """The chance that a seat goes on making quiet random moves, for a random part of a game."""
    easing: float = Field(0.0, ge=0, le=1)
    """The chance that a seat which is clearly winning makes a quiet random move instead."""
    value_lambda: float = Field(0.7, ge=0, le=1)
    """1 trains the value on the result alone, and 0 on the search's value alone."""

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

    batch_size: int = Field(1024, ge=1, le=MOST_EXAMPLES)
    learning_rate: float = Field(0.002, gt=0, le=1000)
    weight_decay: float = Field(0.01, ge=0, le=1)
    value_weight: float = Field(1.0, ge=0, le=1000)
    reuse: float = Field(4.0, gt=0, le=1000)
    """How many times a position is trained on, on average."""
    buffer_size: int = Field(200_000, ge=1, le=10_000_000)
    loss: str | None = None
    """`python:module:function`, in place of the algorithm's own."""

    @field_validator("loss")
    @classmethod
    def _named_loss(cls, name: str | None) -> str | None:
        return name if name is None else check_import_path(name)


class PPOConfig(Settings):
    epochs: int = Field(1, ge=1, le=100)
    clip: float = Field(0.2, gt=0, le=1)
    entropy_weight: float = Field(0.05, ge=0, le=10)
    gae_lambda: float = Field(0.7, ge=0, le=1)


class OpponentsConfig(Settings):
    """Whom the network plays. `current`, `pool` and `fixed` are shares of the games."""

    current: float = Field(1.0, ge=0, le=1e6)
    pool: float = Field(0.0, ge=0, le=1e6)
    fixed: float = Field(0.0, ge=0, le=1e6)
    agents: list[NameSetting] = Field([], max_length=20)
    """The fixed ones."""
    pool_size: int = Field(8, ge=1, le=100)
    snapshot_every: int = Field(50, ge=1, le=10**9)
    """In iterations."""
    weighting: Literal["uniform", "losses"] = "uniform"
    mixed: bool = False
    """Whether each of the other seats draws its own from the pool and the fixed agents."""
    partner: NameSetting | None = None
    """An agent that plays the network's partners."""
    foresee: bool = False
    """Whether the search asks the others what they would reply."""

    @field_validator("weighting", mode="before")
    @classmethod
    def _known_weighting(cls, name: Any) -> str:
        return check_choice("weighting", name, ("uniform", "losses"))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not (self.current or self.pool or self.fixed):
            raise ValueError("give current, pool or fixed a share above 0")
        if bool(self.fixed) != bool(self.agents):
            raise ValueError("fixed and agents go together: give both a share and names")
        return self

    @property
    def names(self) -> list[str]:
        return self.agents + ([] if self.partner is None else [self.partner])

    @property
    def has_others(self) -> bool:
        return bool(self.pool or self.names)


class EvaluationConfig(Settings):
    opponent: NameSetting = "minimax:2"
    """Whom the network plays, without search, while it trains."""
    games: int = Field(200, ge=0, le=100_000)
    every_seconds: float = Field(15, ge=0, le=1e6)
    final_opponents: list[NameSetting] = Field(["random", "minimax:1", "minimax:2"], max_length=20)
    final_games: int = Field(200, ge=0, le=100_000)
    final_simulations: int = Field(128, ge=0, le=100_000)
    """The final table also shows the network with this much search, unless it is 0."""
    foresee: bool = False
    """Whether that search asks each opponent what it would reply."""
    scorecard: bool = True
    """Whether the run ends with its scorecard, unless `final_games` is 0 or the game has none."""


class TrainConfig(Settings):
    """Every setting of a run, from `load_config`. The training page says what they mean."""

    game: str
    algorithm: str = next(iter(ALGORITHMS))
    reward: Literal["outcome", "points"] = "outcome"
    minutes: float | None = Field(None, gt=0, le=1e6)
    iterations: int | None = Field(None, ge=1, le=10**9)
    seed: int = Field(0, ge=0, le=2**63 - 1)
    threads: int = Field(
        default_factory=lambda: min(available_cores(), MOST_THREADS), ge=1, le=MOST_THREADS
    )
    device: Literal["auto", "cpu", "cuda", "mps"] = "cpu"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    backend: Literal["local", "ray"] = "local"
    ray_address: str | None = None
    actors: int | None = Field(None, ge=1, le=4096)
    """By default, one for each CPU of the cluster."""
    learners: int = Field(1, ge=1, le=64)
    """How many of the cluster's nodes share each batch, the driver's among them."""
    max_staleness: int = Field(2, ge=0, le=1000)
    """Games that an actor played with weights more iterations old than this are dropped."""
    checkpoint_seconds: float = Field(60, ge=0, le=1e6)
    start_from: NameSetting | None = None
    """The name of a network whose weights the run starts with."""
    network: NetworkConfig
    selfplay: SelfPlayConfig = SelfPlayConfig.model_validate({})
    learner: LearnerConfig = LearnerConfig.model_validate({})
    ppo: PPOConfig = PPOConfig.model_validate({})
    opponents: OpponentsConfig = OpponentsConfig.model_validate({})
    evaluation: EvaluationConfig = EvaluationConfig.model_validate({})
    options: Options = Field({})
    """Any keys, for an algorithm or a loss of your own."""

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

    @field_validator("reward", "device", "precision", "backend", mode="before")
    @classmethod
    def _known_choice(cls, name: Any, info: ValidationInfo) -> str:
        key = str(info.field_name)
        return check_choice(key, name, get_args(cls.model_fields[key].annotation))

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
        for name, (*_, section) in self._other_algorithms().items():
            if section and getattr(self, section) != type(self).model_fields[section].default:
                raise ValueError(f"the {section} settings need algorithm={name}")
        self.network.check_fits(game := get_game(self.game))
        if self.reward == "points" and not game.has_points:
            raise ValueError(f"{game.name} has no points: leave out reward=points")
        if self.opponents.partner is not None and game.seats == game.sides:
            raise ValueError(f"{game.name} has no partners: leave out opponents.partner")
        return self

    def _other_algorithms(self) -> dict[str, BuiltIn]:
        """A user's algorithm may read any setting."""
        others = {name: each for name, each in ALGORITHMS.items() if name != self.algorithm}
        return others if self.algorithm in ALGORITHMS else {}

    def why_ignored(self, key: str) -> str | None:
        """Why a setting makes no difference to this run, if it makes none."""
        others, opponents = self._other_algorithms(), self.opponents
        own = [name for name, each in others.items() if key in each.own_keys]
        needs = {
            f"algorithm={' or '.join(own)}": bool(own),
            "an algorithm or a loss of your own": (
                key.startswith("options.") and bool(others) and self.learner.loss is None
            ),
            f"network.kind={' or '.join(WINDOW_KINDS)}": (
                key == "network.windows"
                and self.network.kind not in WINDOW_KINDS
                and not is_import_path(self.network.kind)
            ),
            "backend=ray": key in ("actors", "learners", "max_staleness") and self.backend != "ray",
            "a share for opponents.pool": key in _OF_THE_POOL and not opponents.pool,
            "a share for opponents.pool or opponents.fixed": (
                key in ("opponents.mixed", "opponents.foresee") and not opponents.has_others
            ),
        }
        return next((f"it needs {what}" for what, is_missing in needs.items() if is_missing), None)

    def check_placement(self) -> None:
        """Not a validator, since a run that moves to the local backend keeps its address."""
        if self.ray_address and self.backend != "ray":
            raise ValueError("ray_address needs the ray backend too")

    @property
    def learners_in_use(self) -> int:
        return self.learners if self.backend == "ray" else 1

    @property
    def budget(self) -> str:
        return f"{self.minutes:g} minutes" if self.minutes else f"{self.iterations} iterations"

    def fraction_spent(self, iterations: int, seconds: float) -> float:
        """How much of the budget is used up; 1 or more once the run is finished."""
        if self.minutes is not None:
            return seconds / (60 * self.minutes)
        return iterations / (self.iterations or 1)
