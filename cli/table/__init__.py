"""Games that people play or watch, and their display in the terminal."""
