"""Around Numba: a cache that is never stale, short errors, and a safe Ctrl-C."""
