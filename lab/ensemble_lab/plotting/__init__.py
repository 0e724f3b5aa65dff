"""Charts as plain data, the builders that create them from results, and a matplotlib backend."""
