"""The learning half of any algorithm: examples go in, and the weights change."""
