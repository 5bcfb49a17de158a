"""Runs the `fourfold` command, for `python -m fourfold.cli`."""

from .main import main

main()
