"""The environments in which the caller plays every seat: PettingZoo's, and batches."""
