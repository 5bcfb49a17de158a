"""Random streams for kernels: SplitMix64 (Steele, Lea and Flood, 2014).

A stream is one `uint64`, and each game has its own, so results do not depend on how games are
batched or spread over threads.
"""

from typing import Any, cast

import numpy as np

from ...core.checks import check_seed
from ..jit import inline

Chance = np.ndarray | np.random.Generator | int | None

_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MULTIPLIER = np.uint64(0x94D049BB133111EB)
_LOTS_AT_ONCE = 32


def make_streams(seed: int | None, count: int, *purpose: int) -> np.ndarray:
    """`count` independent streams. Another `purpose` gives other streams from the same seed."""
    sequence = np.random.SeedSequence(check_seed(seed), spawn_key=purpose)
    return sequence.generate_state(count, np.uint64)


def as_streams(chance: Chance, count: int) -> np.ndarray:
    """`count` streams: those given, or new ones from a seed or a generator."""
    if not isinstance(chance, np.ndarray):
        random = chance if isinstance(chance, np.random.Generator) else None
        seed = int(random.integers(2**63)) if random else cast(int | None, chance)
        return make_streams(seed, count)
    if chance.shape != (count,) or chance.dtype != np.uint64 or not chance.flags.carray:
        raise ValueError(f"streams must be a contiguous array of {count} numbers of type uint64")
    return chance


def streams_of_seeds(seeds: np.ndarray, count: int) -> np.ndarray:
    """(seeds, count): independent streams for each of many `uint64` seeds."""
    mix: Any = scramble
    return mix(mix(seeds)[:, None] + _INCREMENT * np.arange(1, count + 1, dtype=np.uint64))


def draw_below(streams: np.ndarray, bound: int) -> np.ndarray:
    """`random_below` of every stream, for Python."""
    streams += _INCREMENT
    mix: Any = scramble
    return (mix(streams) >> np.uint64(32)).astype(np.int64) * bound >> 32


@inline
def scramble(word: np.uint64) -> np.uint64:
    """A one-to-one mix in which every bit of `word` affects every bit of the result."""
    word = (word ^ (word >> np.uint64(30))) * _FIRST_MULTIPLIER
    word = (word ^ (word >> np.uint64(27))) * _SECOND_MULTIPLIER
    return word ^ (word >> np.uint64(31))


@inline
def hash_state(state: np.ndarray, salt: int) -> int:
    """64 well-mixed bits for a state (state_size,)."""
    key = np.uint64(salt)
    for word in state:
        key = scramble(key) ^ np.uint64(word)
    return int(np.int64(scramble(key)))


@inline
def _draw_32_bits(streams: np.ndarray, index: int) -> np.int64:
    streams[index] += _INCREMENT
    return np.int64(scramble(streams[index]) >> np.uint64(32))


@inline
def random_below(streams: np.ndarray, index: int, bound: int) -> int:
    """The next integer in [0, bound) of stream `index`, for a bound below 2**31."""
    return int(_draw_32_bits(streams, index) * bound >> 32)


@inline
def last_lot(streams: np.ndarray, index: int, count: int) -> int:
    """A uniform number below `count`: the last `n` for which `random_below(n + 1)` draws 0.

    That is how ties are broken. A draw depends only on its place, so this tries many at once, from
    the end.
    """
    before, found, end = streams[index], 0, count
    streams[index] += _INCREMENT * np.uint64(count)
    while found == 0 and end > 0:
        for lot in range(max(0, end - _LOTS_AT_ONCE) + 1, end + 1):
            draw = scramble(before + _INCREMENT * np.uint64(lot)) >> np.uint64(32)
            found = max(found, lot * (draw * np.uint64(np.uint32(lot)) >> np.uint64(32) == 0))
        end -= _LOTS_AT_ONCE
    return found - 1


@inline
def random_fraction(streams: np.ndarray, index: int) -> float:
    """The next number in (0, 1) of stream `index`."""
    return float(_draw_32_bits(streams, index) + 0.5) / 2.0**32
