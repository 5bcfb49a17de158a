"""Plumbing that is about no game: checks, settings, files, threads and the console."""
