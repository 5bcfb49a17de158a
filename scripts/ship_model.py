"""Ship a finished run's network under a name, such as the newest `pretrained`.

fourfold train connect_four_pretrained --out runs/shipped
python scripts/ship_model.py runs/shipped pretrained:3

A new name goes into `agents/pretrained/__init__.py` too. A network that has shipped stays as it is.
"""

import argparse

from fourfold.agents.networks.model_file import Model
from fourfold.agents.pretrained import pretrained_file
from fourfold.core.storage import require_new
from fourfold.training.runs.folder import RunFolder

LARGE_BYTES = 1_000_000

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("run", type=RunFolder)
parser.add_argument("name")
arguments = parser.parse_args()
if not arguments.run.is_finished:
    parser.error(f"{arguments.run.path} is not a finished run")
model = Model.read(arguments.run.model)
target = pretrained_file(model.network().game, arguments.name)
require_new(target)
if arguments.run.model.stat().st_size > LARGE_BYTES:
    model = model.halved()
target.parent.mkdir(exist_ok=True)
model.write(target)
print(f"Wrote {target}: {target.stat().st_size:,} bytes")
