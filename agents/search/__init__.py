"""Tree search guided by a network, and the agent that plays by a network."""
