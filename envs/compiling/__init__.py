"""What Fourfold adds to Numba: a cache that is never stale, short errors, and a safe Ctrl-C.

This package and `jit` use some of Numba's private names. `tests/envs/test_numba_names.py` lists
them, and fails if a new version of Numba has moved one.
"""
