"""Clean rows in, figures out. No I/O."""
