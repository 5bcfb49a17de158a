"""A small network that overrules a large one, and how the two become one network.

The patch has a *gate* for each move. A gate above zero adds to that move's logit, and one below
zero does nothing at all. So wherever the gates are shut, the large network plays exactly as before.
"""

import torch

from fourfold.agents.networks.build import build_network
from fourfold.agents.networks.kinds.patterns import FLAG_SCALE, PatternNetwork
from fourfold.envs.connect_four.features import WINS

ADDED_WIDTH = 32  # The patch's own width, and a unit for each gate.
WINNING_MOVE_LOGIT = 128
FIRST_BIAS = 3  # If all of the first layer's few units were off, a position could not be learned.


@torch.no_grad()
def new_patch(base: PatternNetwork, seed: int) -> PatternNetwork:
    """Return a patch for `base` whose gates are all shut. Its logits are the gates."""
    shape = {"width": ADDED_WIDTH - base.game.actions, "blocks": base.config.blocks - 1}
    patch = build_network(base.game, base.config.model_copy(update=shape), seed)
    patch.flag_weights.requires_grad_(False)
    patch.board.bias.fill_(FIRST_BIAS)
    patch.policy.weight.zero_()
    patch.policy.bias.fill_(-1)
    return patch


@torch.no_grad()
def join(base: PatternNetwork, patch: PatternNetwork) -> PatternNetwork:
    """Return one wider network that has both side by side, with the gates in its last block.

    Its values are those of `base`. It also takes every win in one move, which `base` may put off.
    """
    width = base.config.width + ADDED_WIDTH
    joined = build_network(base.game, base.config.model_copy(update={"width": width}), seed=0)
    for weights in joined.parameters():
        weights.zero_()

    of_base = slice(0, base.config.width)
    of_patch = slice(of_base.stop, of_base.stop + patch.config.width)
    of_gates = gate_units(joined)
    everything = slice(None)

    for part, units in ((base, of_base), (patch, of_patch)):
        joined.table[:, units] = part.table
        _place(part.board, joined.board, inputs=everything, outputs=units)
        for block, layer in enumerate(part.trunk):
            _place(layer, joined.trunk[block], inputs=units, outputs=units)
    _place(patch.policy, joined.trunk[-1], inputs=of_patch, outputs=of_gates)

    _place(base.value, joined.value, inputs=of_base, outputs=everything)
    _place(base.policy, joined.policy, inputs=of_base, outputs=everything)
    joined.policy.weight[:, of_gates] = torch.eye(base.game.actions)
    joined.flag_weights.copy_(base.flag_weights)
    joined.flag_weights[WINS] = WINNING_MOVE_LOGIT / FLAG_SCALE
    joined.provenance.seen = base.provenance.seen
    return joined


def gate_units(joined: PatternNetwork) -> slice:
    """Return the units of a joined network that are added straight to the logits."""
    return slice(joined.config.width - joined.game.actions, joined.config.width)


def _place(layer: torch.nn.Linear, wider: torch.nn.Linear, inputs: slice, outputs: slice) -> None:
    """Copy a layer into some of the inputs and outputs of a wider one."""
    wider.weight[outputs, inputs] = layer.weight
    wider.bias[outputs] = layer.bias
