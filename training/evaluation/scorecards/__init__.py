"""The scorecard: one standard score for each game, against fixed opponents."""
