"""Policy-and-value networks, and their files.

`kinds` has a file for each built-in network, `parts` what several of them share, and `kernels`
what their compiled forms are made of. This file, `config` and `grid` do not import torch, so that
settings load quickly.
"""
