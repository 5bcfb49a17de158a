"""Small things that many tests share."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from fourfold.core import import_paths
from fourfold.envs import Positions, get_game
from fourfold.envs.kernels.randomness import make_streams

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
PONS = ROOT.parent / "shared" / "data" / "pons"

needs_pons = pytest.mark.skipif(not PONS.is_dir(), reason=f"Pons' test positions are not in {PONS}")

# A run that is over in about a second.
TINY = {
    "iterations": 4,
    "threads": 2,
    "network.width": 8,
    "network.blocks": 1,
    "selfplay.games": 6,
    "selfplay.moves": 24,
    "selfplay.simulations": 4,
    "learner.batch_size": 64,
    "learner.buffer_size": 200,
    "learner.reuse": 1,
    "evaluation.opponent": "minimax:1",
    "evaluation.games": 4,
    "evaluation.final_opponents": ["random"],
    "evaluation.final_games": 4,
    "evaluation.final_simulations": 2,
    "evaluation.scorecard": False,
}
TINY_WORDS = [f"{key}={json.dumps(value)}" for key, value in TINY.items()]


def random_positions(name, count, seed=0):
    """Unfinished positions from all stages of random games."""
    game = get_game(name)
    positions, seen = Positions.start(game, count), []
    while len(positions):
        seen.append(positions.states.copy())
        positions.play(positions.random_moves(make_streams(seed, len(positions), len(seen))))
        positions = positions[~positions.over]
    return Positions(game, np.random.default_rng(seed).permutation(np.concatenate(seen))[:count])


def observation_after(name, moves, first_player=0):
    position = Positions.after(get_game(name), moves, first_player)
    return {"observation": position.observations()[0], "action_mask": position.masks()[0]}


def run_python(*arguments, cwd=ROOT, **environment):
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )


def advised_words(message):
    """The arguments of the last command that a message advises."""
    return shlex.split(re.findall(r": fourfold (.*)", message)[-1])


def as_in_a_new_process(monkeypatch):
    """No code has been named yet."""
    monkeypatch.setattr(import_paths, "_allowed", set())
