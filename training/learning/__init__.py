"""Learning under any algorithm: examples go in, and the weights change."""
