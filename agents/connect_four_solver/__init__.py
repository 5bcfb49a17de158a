"""The exact solver for Connect Four, with its opening book and its test positions."""
