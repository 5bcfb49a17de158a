"""Measuring agents by matches, tournaments, mistake rates and the scorecard. It trains nothing."""
