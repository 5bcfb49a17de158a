"""Tournaments, and the ratings and Nash averages that come of them."""
