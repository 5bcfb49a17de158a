"""The algorithms by name. They are imported only when one is made, since configs need no torch."""

from typing import Any, NamedTuple


class BuiltIn(NamedTuple):
    import_path: str
    own_keys: tuple[str, ...]
    """The settings that no other built-in algorithm reads."""
    as_responder: dict[str, Any]
    """Its settings when it learns a best response to a frozen agent."""
    own_section: str | None = None
    """A section that it is an error to give to another built-in algorithm."""


ALGORITHMS = {
    "alphazero": BuiltIn(
        "python:fourfold.training.alphazero:AlphaZero",
        (
            "selfplay.moves",
            "selfplay.simulations",
            "selfplay.children",
            "selfplay.value_scale",
            "selfplay.wandering",
            "selfplay.easing",
            "selfplay.value_lambda",
            "learner.reuse",
            "learner.buffer_size",
            "opponents.foresee",
        ),
        {
            "opponents.foresee": True,
            "selfplay.simulations": 8,
            "selfplay.wandering": 0,
            "selfplay.easing": 0,
        },
    ),
    "ppo": BuiltIn(
        "python:fourfold.training.ppo:PPO",
        (),
        {"ppo.entropy_weight": 0.03, "learner.learning_rate": 0.005, "learner.batch_size": 1024},
        "ppo",
    ),
}
RESPONDER = "ppo"
"""What `exploit` uses by default."""
