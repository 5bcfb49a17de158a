"""Joining a Ray cluster, and playing and learning on its nodes. This needs the `ray` extra."""
