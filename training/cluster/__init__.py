"""Joining a Ray cluster, and playing games on its actors. This needs the `ray` extra."""
