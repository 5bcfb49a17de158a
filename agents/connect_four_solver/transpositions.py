"""The solver's transposition table.

A position's 56-bit key is mixed one-to-one. Its high bits pick a bucket of two entries, and an
entry holds its low 40 bits, so a match is never a false one. An entry is one `int64`, so threads
can share the table without locks:

    bits    55 and up   52-54        46-51        40-45        0-39
            work        column + 1   32 - upper   32 + lower   the low bits of the key

`lower` and `upper` bound the score, `column` is the move that proved the lower bound, and `work` is
the logarithm of the number of nodes that the proof took. An entry of all zeros says nothing.
"""

import numpy as np

from ...envs.connect_four.rules import BOTTOM_ROW, UP
from ...envs.jit import inline
from ...envs.kernels.bits import count_bits, shift_down

KEY_BITS = 56
CHECK_BITS = 40
MIN_TABLE_BITS = KEY_BITS - CHECK_BITS + 1  # The bucket must tell the bits that an entry lacks.
MAX_TABLE_BITS = 30

NO_BOUND = 32  # Beyond any score.

_LOWER_SHIFT = CHECK_BITS
_UPPER_SHIFT = _LOWER_SHIFT + 6
_COLUMN_SHIFT = _UPPER_SHIFT + 6
_WORK_SHIFT = _COLUMN_SHIFT + 3

_KEY_MASK = (1 << KEY_BITS) - 1
_CHECK_MASK = (1 << CHECK_BITS) - 1
_BOUND_MASK = 0b111111
_COLUMN_MASK = 0b111
_MIXER = 0x9E_3779_B97F_4A7D  # It is odd, so multiplying by it is one-to-one.


@inline
def key_of(mine: int, taken: int) -> int:
    """Return the key of the position in which the mover has `mine` among the `taken` cells."""
    # The mover's tokens and the first free cell above each column determine a position.
    first_free = ((taken << UP) | BOTTOM_ROW) & ~taken
    return ((mine | first_free) * _MIXER) & _KEY_MASK


@inline
def bucket_of(table: np.ndarray, key: int) -> np.uint64:
    """Return the index of the first of the two entries in which `key` may be stored."""
    table_bits = count_bits(len(table) - 1)
    return np.uint64(shift_down(key, KEY_BITS - table_bits) & ~1)


@inline
def _matches(entry: int, key: int) -> bool:
    """Return whether an entry from the bucket of `key` is that very position's."""
    return ((entry ^ key) & _CHECK_MASK) == 0


@inline
def look_up(table: np.ndarray, key: int) -> int:
    """Return the entry for a position, or 0 if it has none."""
    bucket = bucket_of(table, key)
    first = table[bucket]
    second = table[bucket + np.uint64(1)]
    entry = first if _matches(first, key) else second
    return entry if _matches(entry, key) else 0


@inline
def lower_bound(entry: int) -> int:
    """Return the entry's lower bound on the score, or `-NO_BOUND` if it has none."""
    return ((entry >> _LOWER_SHIFT) & _BOUND_MASK) - NO_BOUND


@inline
def upper_bound(entry: int) -> int:
    """Return the entry's upper bound on the score, or `NO_BOUND` if it has none."""
    return NO_BOUND - ((entry >> _UPPER_SHIFT) & _BOUND_MASK)


@inline
def best_column(entry: int) -> int:
    """Return the column that proved the lower bound, or -1 if there is none."""
    return ((entry >> _COLUMN_SHIFT) & _COLUMN_MASK) - 1


@inline
def store(table: np.ndarray, key: int, lower: int, upper: int, column: int, work: int) -> None:
    """Overwrite the position's own entry, or else the one in its bucket that took less work."""
    bucket = bucket_of(table, key)
    first = table[bucket]
    second = table[bucket + np.uint64(1)]

    # `|` and `&` choose without a branch, which `or` and `and` would need.
    second_is_cheaper = (second >> _WORK_SHIFT) < (first >> _WORK_SHIFT)
    use_second = _matches(second, key) | ((not _matches(first, key)) & second_is_cheaper)

    table[bucket + np.uint64(use_second)] = (
        (key & _CHECK_MASK)
        | ((NO_BOUND + lower) << _LOWER_SHIFT)
        | ((NO_BOUND - upper) << _UPPER_SHIFT)
        | ((column + 1) << _COLUMN_SHIFT)
        | (work << _WORK_SHIFT)
    )
