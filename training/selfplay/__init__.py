"""Self-play under any algorithm: a policy goes in, and whole games come out."""
