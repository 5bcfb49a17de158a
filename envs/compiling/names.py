"""Keeping one game's compiled code apart from another's, where Numba goes by names alone.

Two games may well have rules classes of one name: two copies of an example do, and so does one
module that is imported twice.
"""

import secrets
from collections import Counter
from typing import Any, cast

from numba.core.bytecode import FunctionIdentity

_classes_by_name: Counter[str] = Counter()


def use_unique_symbols() -> None:
    """Give each function that is compiled from now on a symbol that no other can have.

    A process has one table of symbols. Numba makes a symbol from a function's name, the names of
    its argument types, and a counter that starts at 1 in each process. So code from the disk cache
    could have the symbol of other code, and be run in its place. Random numbers do not repeat.
    """
    cast(Any, FunctionIdentity)._unique_ids = iter(lambda: secrets.randbits(64), None)


def give_unique_name(rules_class: type) -> None:
    """Number a new rules class if an earlier one has its name, as in `Rules_2`.

    In a call from Python, Numba recognises a named tuple by its class's `__name__`. It would take
    the new class for the earlier one, and spend 70 times as long on each call to put that right.
    Pickles and our own messages go by `__qualname__`, which stays as it is.
    """
    name = rules_class.__name__
    _classes_by_name[name] += 1
    if _classes_by_name[name] > 1:
        rules_class.__name__ = f"{name}_{_classes_by_name[name]}"
