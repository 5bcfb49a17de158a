"""The algorithms by name. They are imported only when one is made, since configs need no torch."""

from typing import NamedTuple


class BuiltIn(NamedTuple):
    import_path: str
    own_settings: tuple[str, ...] = ()
    """The sections of a config that no other algorithm reads."""


ALGORITHMS = {
    "alphazero": BuiltIn("fourfold.training.alphazero:AlphaZero"),
    "ppo": BuiltIn("fourfold.training.ppo:PPO", ("ppo", "opponents")),
}
