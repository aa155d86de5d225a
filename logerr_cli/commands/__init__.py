"""A file per command: the query that it asks, and what it makes of the sums."""
