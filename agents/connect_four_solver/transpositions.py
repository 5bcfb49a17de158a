"""The solver's transposition table.

An entry is one word, so threads can share the table without locks. A position's 56-bit key is mixed
one-to-one; the high bits pick a bucket of two entries, and the entry holds the rest. So a match is
never a false one.
"""

import numpy as np

from ...envs.connect_four.rules import BOTTOM_ROW, UP
from ...envs.jit import inline
from ...envs.kernels.bits import count_bits, shift_down

KEY_BITS = 56
CHECK_BITS = 40
MIN_TABLE_BITS = KEY_BITS - CHECK_BITS + 1
MAX_TABLE_BITS = 30

# Where the other fields of an entry start. An entry of zeros says nothing.
LOWER = CHECK_BITS
UPPER = LOWER + 6
COLUMN = UPPER + 6  # The move that proved the lower bound, plus 1.
WORK = COLUMN + 3  # The logarithm of the number of positions that the proof took.
NO_BOUND = 32

_CHECK = (1 << CHECK_BITS) - 1
_MIXER = 0x9E_3779_B97F_4A7D


@inline
def key_of(mine: int, taken: int) -> int:
    """The mover's tokens and the first free cell above each column determine a position."""
    return (mine | (taken << UP | BOTTOM_ROW) & ~taken) * _MIXER & (1 << KEY_BITS) - 1


@inline
def bucket_of(table: np.ndarray, key: int) -> np.uint64:
    return np.uint64(shift_down(key, KEY_BITS - count_bits(len(table) - 1)) & ~1)


@inline
def look_up(table: np.ndarray, key: int) -> int:
    bucket = bucket_of(table, key)
    first, second = table[bucket], table[bucket + np.uint64(1)]
    entry = first if (first ^ key) & _CHECK == 0 else second
    return entry if (entry ^ key) & _CHECK == 0 else 0


@inline
def lower_bound(entry: int) -> int:
    return (entry >> LOWER & 63) - NO_BOUND


@inline
def upper_bound(entry: int) -> int:
    return NO_BOUND - (entry >> UPPER & 63)


@inline
def best_column(entry: int) -> int:
    """Or -1."""
    return (entry >> COLUMN & 7) - 1


@inline
def store(table: np.ndarray, key: int, lower: int, upper: int, column: int, work: int) -> None:
    """Overwrite the position's own entry, or else the one in its bucket that took less work."""
    bucket = bucket_of(table, key)
    first, second = table[bucket], table[bucket + np.uint64(1)]
    in_first, in_second = (first ^ key) & _CHECK == 0, (second ^ key) & _CHECK == 0
    use_second = in_second | (not in_first) & (second >> WORK < first >> WORK)
    bounds = lower + NO_BOUND << LOWER | NO_BOUND - upper << UPPER
    table[bucket + np.uint64(use_second)] = (
        key & _CHECK | bounds | column + 1 << COLUMN | work << WORK
    )
