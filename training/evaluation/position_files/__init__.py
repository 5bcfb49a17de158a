"""Files of positions to test an agent on: as moves in a table, or as boards."""
