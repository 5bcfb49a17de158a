"""Policy-and-value networks, and their files. Its `config` loads without torch."""
