"""Mend a network until it wins Connect Four against every defence, moving first.

    python -m scripts.proof.practice base.safetensors
    python -m scripts.proof base.safetensors model.safetensors
    fourfold refute model.safetensors
    fourfold refute model.safetensors@32

Each round walks the tree of defences, lets the network's own search find better moves on the lines
that it does not win, and teaches those to a small patch. Training the whole network instead would
change moves all over the tree, and each changed move opens new lines with mistakes of their own.
Once it wins without search, the lines that it loses with search are taught to detectors.
"""

import argparse
import itertools
import time
from pathlib import Path
from typing import cast

import torch

from fourfold.agents.networks.base import Network
from fourfold.agents.networks.kinds.patterns import PatternNetwork
from fourfold.agents.networks.model_file import Model
from fourfold.core.storage import require_new
from fourfold.envs import Positions

from .bystanders import bystanders
from .corrections import correct_tree
from .detectors import DetectorTeacher, add_detectors, new_detectors
from .patch import join, new_patch
from .teaching import PatchTeacher
from .tree import Tree, walk_tree

SEED = 0
SIMULATIONS = (0, 32)  # The network must win with each of these. The quicker walk comes first.


def mend(base_model: Model, start: Positions) -> Model:
    """Return a wider copy of a network that wins every game from a won position of seat 0."""
    base = cast(PatternNetwork, base_model.network())
    patch = new_patch(base, SEED)
    patch_teacher = PatchTeacher(base, patch, SEED)
    detectors = new_detectors(base)
    detector_teacher = DetectorTeacher(base, detectors, SEED)
    teacher = patch_teacher
    outside_the_trees = bystanders(base, SEED)
    in_the_trees: dict[int, Positions] = {}
    for rounds in itertools.count():
        learned = len(patch_teacher.corrections) + len(detector_teacher.corrections)
        training = {
            "recipe": "python -m scripts.proof",
            "start_from": base_model.header["training"],
            "seed": SEED,
            "rounds": rounds,
            "corrections": learned,
            "seconds": time.process_time(),
        }
        print(f"Rounds: {rounds}. Corrections: {learned:,}.", flush=True)

        joined = join(base, patch)
        add_detectors(joined, detectors)
        # Walk the weights as they will be stored, since halving them changes some moves.
        model = Model.of(joined, training).halved()
        network = model.network()
        tree = _failing_tree(network, start)
        if tree is None:
            break
        if tree.simulations:
            teacher = detector_teacher  # The patch must stay as it is from now on.
        corrections, in_the_trees[tree.simulations] = correct_tree(network, tree)
        others = Positions.concatenate([*in_the_trees.values(), outside_the_trees])
        teacher.teach(corrections, others)
    return model


def _failing_tree(network: Network, start: Positions) -> Tree | None:
    """Return the first tree that has a game that the network does not win, if any has."""
    for simulations in SIMULATIONS:
        tree = walk_tree(network, simulations, start)
        print(f"Games not won with {simulations} simulations: {tree.games_not_won:,}.", flush=True)
        if tree.games_not_won:
            return tree
    return None


def main() -> None:
    """Mend a network, and write it to a new file."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("base", type=Path, help="A `patterns` network for Connect Four.")
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    require_new(arguments.out)
    arguments.out.parent.mkdir(parents=True, exist_ok=True)

    torch.set_num_threads(1)
    base = Model.read(arguments.base)
    mend(base, Positions.start("connect_four")).write(arguments.out)


if __name__ == "__main__":
    main()
