"""Make a finished run's network the `pretrained` agent of its game.

fourfold train connect_four_pretrained --out runs/shipped
python scripts/ship_model.py runs/shipped
"""

import argparse
import shutil

from fourfold.agents.networks.model_file import copy_halved, read_network
from fourfold.agents.pretrained import pretrained_file
from fourfold.training.runs.folder import RunFolder

LARGE_BYTES = 1_000_000

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("run", type=RunFolder)
run = parser.parse_args().run
if not run.is_finished:
    parser.error(f"{run.path} is not a finished run")
target = pretrained_file(read_network(run.model).game)
(copy_halved if run.model.stat().st_size > LARGE_BYTES else shutil.copyfile)(run.model, target)
print(f"Wrote {target}: {target.stat().st_size:,} bytes")
