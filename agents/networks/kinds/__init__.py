"""A file for each `network.kind`, with its torch form and then what its compiled form adds."""
