"""Results in, text out. No statistics."""
