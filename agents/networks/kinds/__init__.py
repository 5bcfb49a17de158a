"""A file for each `network.kind`, and the function that builds any of them."""
