"""Reading files of test positions, which give either moves in a table or whole boards."""
