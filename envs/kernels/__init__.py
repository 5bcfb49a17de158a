"""What compiled code shares, for any game: bits, random streams, moves and outcomes."""
