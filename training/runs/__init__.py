"""A run: the training loop, and the folder that it fills."""
