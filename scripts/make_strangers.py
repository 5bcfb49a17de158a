"""Train the scorecard's held-out opponents from scratch by self-play, and ship them.

    python scripts/make_strangers.py four_by_four:teams 1 2 3 4

Each is trained by the config in its own file's metadata. The budgets are in minutes, so this gives
similar networks and not identical ones. Replacing one of them makes a new version of the scorecard.
"""

import argparse
from pathlib import Path

from fourfold.agents.networks.model_file import Model
from fourfold.agents.pretrained import pretrained_file
from fourfold.core.settings import flatten
from fourfold.envs import get_game
from fourfold.envs.registry import file_stem
from fourfold.training import train
from fourfold.training.config_files import validate
from fourfold.training.migrations.configs import upgrade_settings

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("game", type=get_game)
parser.add_argument("numbers", type=int, nargs="+", choices=[1, 2, 3, 4])
parser.add_argument("--out", type=Path, default=Path("runs/strangers"))
arguments = parser.parse_args()
for number in arguments.numbers:
    file = pretrained_file(arguments.game, f"stranger:{number}")
    settings = flatten(Model.read(file).header["training"]["config"])
    config = validate(upgrade_settings(settings, version=1))
    run = train(config, arguments.out / f"{file_stem(arguments.game)}-{number}")
    Model.read(run).halved().write(file)
