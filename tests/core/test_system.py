"""What we take from the system: limits, folders, files and Ray's environment."""

import errno
import multiprocessing
import os
from pathlib import Path

import numpy as np
import psutil
import pytest

from fourfold.core import storage
from fourfold.core.folders import new_folder
from fourfold.core.memory import _fixed_limit
from fourfold.core.text_files import decode_text
from fourfold.core.threads import cores_in_quota

from ..helpers import needs_unix, run_python

VERSION_2 = {
    "proc/self/cgroup": "0::/slurm/job/step\n",
    "sys/fs/cgroup/slurm/cpu.max": "800000 100000",
    "sys/fs/cgroup/slurm/job/cpu.max": "250000 100000",
    "sys/fs/cgroup/slurm/job/memory.max": "4000000",
    "sys/fs/cgroup/slurm/job/step/cpu.max": "max 100000",
    "sys/fs/cgroup/slurm/job/step/memory.max": "max",
    "sys/fs/cgroup/other/cpu.max": "100000 100000",
}
VERSION_1 = {
    "proc/self/cgroup": "4:memory:/job\n2:cpu,cpuacct:/only/on/the/host\n0::/\n",
    "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "300000",
    "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": "9000000",
    "sys/fs/cgroup/memory/job/memory.limit_in_bytes": "4000000",
}


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2])
def test_the_tightest_of_nested_limits_holds(files, tmp_path):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert (cores_in_quota(tmp_path), _fixed_limit(tmp_path)) == (3, 4_000_000)


def test_without_cgroups_the_limit_is_the_machines(tmp_path):
    assert _fixed_limit(tmp_path) == psutil.virtual_memory().total


def claim(start):
    start.wait()
    with new_folder(None, "a:b") as folder:
        (folder / "mine").write_text(str(os.getpid()))


@needs_unix
@pytest.mark.filterwarnings("ignore:.*fork")
def test_commands_that_start_together_each_get_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    context = multiprocessing.get_context("fork")
    start = context.Barrier(8)
    workers = [context.Process(target=claim, args=[start]) for _ in range(8)]
    for action in ("start", "join"):
        for worker in workers:
            getattr(worker, action)()
    assert {int(it.read_text("utf-8")) for it in Path().glob("runs/a_b-*/mine")} == {
        each.pid for each in workers
    }


def test_a_named_folder_has_one_writer(tmp_path):
    with new_folder(tmp_path, ""), pytest.raises(ValueError, match="another process"):
        new_folder(tmp_path, "").__enter__()


@needs_unix
@pytest.mark.parametrize("number", [errno.ENOLCK, errno.EOPNOTSUPP, 524])
def test_a_folder_has_one_writer_on_a_file_system_without_locks(number, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.flock", refuse)
    for _ in range(2):
        with new_folder(tmp_path, ""), pytest.raises(ValueError, match="another process"):
            new_folder(tmp_path, "").__enter__()


def test_a_file_is_replaced_once_its_reader_has_gone(tmp_path, monkeypatch):
    refusals, replace = [PermissionError()] * 3, os.replace

    def as_on_windows(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    monkeypatch.setattr(os, "replace", as_on_windows)
    storage.write_atomically(tmp_path / "file", "new")
    assert (refusals, (tmp_path / "file").read_text("utf-8")) == ([], "new")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("text", ["4453 -18\n33445 7\n", "# Zoë’s “idea”, £5\nseeds = 1\n"])  # noqa: RUF001
def test_text_reads_alike_in_each_encoding(text, encoding):
    assert decode_text(text.replace("\n", "\r\n").encode(encoding), "it") == text


@pytest.mark.parametrize(("address", "expected"), [(None, "0 0"), ("head:6379", "0 None")])
def test_a_ray_for_one_machine_is_told_to_keep_to_loopback(
    address, expected, tmp_path, monkeypatch
):
    """In Ray's place is a module that reports what it would read."""
    names = "RAY_USAGE_STATS_ENABLED", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"
    for name in names:
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "ray.py").write_text(f"import os; print(*map(os.getenv, {names})); os._exit(0)")
    settings = {"backend": "ray", "ray_address": address}
    script = f"from fourfold.training import *; train(load_config('connect_four', {settings}))"
    assert run_python("-u", "-c", script, cwd=tmp_path).stdout.strip() == expected


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
)
def test_short_texts_read_back_as_they_were_written(encoding):
    parts = [
        "4.45E+15,0",
        "4453",
        ";",
        "\n",
        "-3",
        "# Café ",
        "Zoë",
        "“q”",
        "€",
        "2×2",
        "\t",
        "<&>",
    ]
    random = np.random.default_rng(0)
    for size in random.integers(6, size=300):
        text = "4" + "".join(random.choice(parts, size))
        assert decode_text(text.encode(encoding), "it") == text
        assert decode_text(f"\ufeff{text}".encode("utf-16-be"), "it") == text
