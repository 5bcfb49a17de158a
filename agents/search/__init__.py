"""Tree search guided by a network, and the agent that plays by a network.

From the outside in: `search` is the public call, `gumbel` searches one batch, `steps` holds its
compiled steps, `halving` chooses at the root, and `tree` chooses below it and backs values up.
"""
