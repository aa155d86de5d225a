"""Bytes in, typed batches out: formats, dialects, numbers, dates, config and baselines."""
