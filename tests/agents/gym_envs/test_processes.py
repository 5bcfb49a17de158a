"""Environments in other processes."""

import pytest

from ...helpers import needs_unix, run_python

SCRIPT = """
import multiprocessing, sys
from functools import partial

import gymnasium, numpy as np, torch
from fourfold.agents import make_agent
from fourfold.envs import BatchEnv

def make(opponent):
    return gymnasium.make("fourfold/ConnectFour-v0", opponent=opponent, seat=1)

def play(envs):
    history = [envs.reset(seed=0)[0]]
    for _ in range(10):
        history.append(envs.step(np.array(envs.call("action_masks")).argmax(axis=1))[0])
    envs.close()
    return history

def step(batch):
    batch.step(batch.sample_actions())

if __name__ == "__main__":
    # Threads that are running at the time of a fork are what makes workers hang.
    torch.set_num_threads(2)
    torch.ones(500, 500) @ torch.ones(500, 500) + torch.ones(500, 500)
    batch = BatchEnv("connect_four", 5000, threads=2)
    batch.reset()

    makers = [partial(make, "untrained@4"), partial(make, make_agent("untrained", "connect_four"))]
    options = {"autoreset_mode": "SameStep"}
    here = play(gymnasium.vector.SyncVectorEnv(makers, **options))
    there = play(gymnasium.vector.AsyncVectorEnv(makers, context=sys.argv[1], **options))
    worker = multiprocessing.get_context(sys.argv[1]).Process(target=step, args=[batch])
    worker.start()
    worker.join()
    print(np.array_equal(here, there), worker.exitcode)
"""


@pytest.mark.parametrize("method", [pytest.param("fork", marks=needs_unix), "spawn"])
def test_workers_play_the_same_games_against_a_network(method, tmp_path):
    (tmp_path / "workers.py").write_text(SCRIPT)
    done = run_python(tmp_path / "workers.py", method)
    assert done.stdout == "True 0\n", done.stderr
