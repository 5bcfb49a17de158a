"""The scorecard, which gives an agent one standard score for its game, against fixed opponents."""
