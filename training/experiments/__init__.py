"""Experiments: variants × seeds from one file, compared in one report."""
