"""A file per command: one or two passes over the rows, and the result."""
