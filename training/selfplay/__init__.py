"""The playing half of any algorithm: a policy goes in, and whole games come out."""
