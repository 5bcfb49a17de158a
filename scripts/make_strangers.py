"""Train the scorecard's held-out opponents from scratch by self-play, and ship them.

    python scripts/make_strangers.py four_by_four:teams 1 2 3 4

The budgets are in minutes, so this gives similar networks and not identical ones. Replacing one of
them makes a new version of the scorecard.
"""

import argparse
from pathlib import Path

from fourfold.agents.networks.model_file import Model
from fourfold.agents.pretrained import pretrained_file
from fourfold.envs import get_game
from fourfold.envs.registry import file_stem
from fourfold.training import load_config, train
from fourfold.training.config_files import configs_as_in

SHARED = {"minutes": 2, "threads": 1, "evaluation.games": 0, "evaluation.final_games": 0}
LATE_STARTS = {"selfplay.games": 512, "selfplay.opening_moves": 40, "learner.learning_rate": 0.003}
LINES = {"kind": "windows", "windows": ["line4"]}
CONNECT_FOUR = [
    {"algorithm": "ppo", "network": {"kind": "patterns", "width": 32, "blocks": 2}},
    {"network": {"kind": "patterns", "width": 24, "blocks": 3}},
    {"algorithm": "ppo", "network": LINES | {"width": 48}, "minutes": 5},
    {"network": LINES | {"width": 32, "blocks": 2}, "minutes": 5},
]
FOUR_BY_FOUR = [
    {"network": {"kind": "board_kinds", "width": 48}, **LATE_STARTS},
    {"algorithm": "alphazero", "network.width": 32, "selfplay.simulations": 16},
    {"network": {"kind": "colour_sets", "width": 32}, **LATE_STARTS},
    {
        "network": {"kind": "move_kinds", "width": 48},
        "opponents": {"pool": 1, "snapshot_every": 20},
        "ppo.entropy_weight": 0.05,
    },
]

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("game", type=get_game)
parser.add_argument("numbers", type=int, nargs="+", choices=[1, 2, 3, 4])
parser.add_argument("--out", type=Path, default=Path("runs/strangers"))
arguments = parser.parse_args()
for number in arguments.numbers:
    recipe = (CONNECT_FOUR if arguments.game.name == "connect_four" else FOUR_BY_FOUR)[number - 1]
    algorithm = {"algorithm": "ppo"} if recipe in FOUR_BY_FOUR else {}
    settings = SHARED | algorithm | recipe | {"seed": 7000 + number}
    with configs_as_in("0.1"):
        config = load_config(arguments.game.name, settings)
    run = train(config, arguments.out / f"{file_stem(arguments.game)}-{number}")
    Model.read(run).halved().write(pretrained_file(arguments.game, f"stranger:{number}"))
