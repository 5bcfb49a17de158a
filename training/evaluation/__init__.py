"""Measuring agents: matches, tournaments and mistake rates. It trains nothing."""
