"""The private names of Numba that Fourfold relies on are there, and its overrides take effect.

If one of these fails with a new Numba, mend `envs/compiling/` before allowing that version.
"""

import re
import time
from typing import NamedTuple

import numba
import pytest
from numba.core import cgutils, config, event
from numba.core.bytecode import FunctionIdentity
from numba.core.registry import cpu_target

from fourfold.envs.compiling import cache, pipeline
from fourfold.envs.compiling.waiting import _Listener, wall_clock
from fourfold.envs.jit import entry, kernel
from fourfold.envs.kernels.bits import count_bits

SUBCLASSES = [
    pipeline.EntryCompiler,
    pipeline.KernelCompiler,
    pipeline._OptimisedAsAWhole,
    pipeline._OnlyForLinking,
]
OVERRIDES = [
    (subclass, name)
    for subclass in SUBCLASSES
    for name in vars(subclass)
    if not name.startswith(("__", "_abc"))
]


def fresh_entry():
    """An entry that calls a kernel, neither of which has been compiled, and rules for it."""

    class Rules(NamedTuple):
        seats: int = 2

    @kernel
    def double(number):
        return 2 * number

    @entry
    def doubled_seats(rules):
        return double(rules.seats)

    return doubled_seats, Rules()


def add_one(number):
    return number + 1


def test_each_private_name_is_there(tmp_path):
    dispatcher = cache.cached_dispatcher(add_one, tmp_path, {})
    assert dispatcher(1) == 2
    (compiled,) = dispatcher.overloads.values()
    context = cpu_target.target_context
    array_model = context.make_array(numba.int64[::1])

    used = [
        (config, "BOUNDSCHECK CACHE_DIR DISABLE_JIT OPT"),
        (FunctionIdentity, "_unique_ids"),
        (dispatcher, "compile overloads py_func"),
        (dispatcher._cache._cache_file._files, "flush load save"),
        (compiled, "_replace entry_point metadata"),
        (compiled.fndesc, "llvm_func_name"),
        (compiled.library, "_codegen _ensure_finalized _final_module _finalized"),
        (compiled.library, "enable_object_caching get_pointer_to_function"),
        (context.codegen(), "_data_layout _module_pass_manager set_env"),
        (context.call_conv, "call_function get_function_type return_status_propagate"),
        (array_model, "_getvalue"),
        (count_bits, "_defn"),
        (numba.typeof(fresh_entry()[1]), "instance_class"),
    ]
    missing = [name for owner, names in used for name in names.split() if not hasattr(owner, name)]
    assert not missing
    assert list(tmp_path.rglob("*.nbc")), "Numba no longer reads CACHE_DIR while it decorates"


@pytest.mark.parametrize(
    ("prefix", "owner"), [("cgutils", cgutils), ("context", cpu_target.target_context)]
)
def test_each_name_that_the_intrinsics_use_is_there(prefix, owner):
    sources = [path.read_text("utf-8") for path in cache.compiled_files()]
    intrinsics = "\n".join(source for source in sources if "@intrinsic" in source)
    names = set(re.findall(rf"\b{prefix}\.(\w+)", intrinsics))
    assert len(names) > 3
    assert not {name for name in names if not hasattr(owner, name)}


@pytest.mark.parametrize(("subclass", "name"), OVERRIDES)
def test_each_override_overrides_something_of_numbas(subclass, name):
    numbas = [base for base in subclass.__mro__ if base.__module__.startswith("numba.")]
    assert any(name in vars(base) for base in numbas)


def test_numba_calls_each_override(monkeypatch):
    uncalled = set()

    def watch(subclass, name, method):
        def watched(*arguments):
            uncalled.discard((subclass, name))
            return method(*arguments)

        uncalled.add((subclass, name))
        monkeypatch.setattr(subclass, name, watched)

    for subclass, name in OVERRIDES:
        if callable(vars(subclass)[name]):
            watch(subclass, name, vars(subclass)[name])
    assert uncalled

    function, rules = fresh_entry()
    assert function(rules) == 4
    assert not uncalled


def test_symbols_end_in_our_random_numbers():
    numbers = [FunctionIdentity.from_function(add_one).unique_id for _ in range(2)]
    assert abs(numbers[0] - numbers[1]) > 1
    function, rules = fresh_entry()
    assert re.search(r"v\d{10}", function._compile((rules,)).fndesc.llvm_func_name)


def test_numba_reports_its_passes_and_its_time():
    passes = []
    function, rules = fresh_entry()
    with event.install_listener("numba:run_pass", _Listener(lambda: passes.append(None))):
        off_the_clock = time.perf_counter() - wall_clock()
        function(rules)
    assert passes
    assert time.perf_counter() - wall_clock() > off_the_clock + 0.001
