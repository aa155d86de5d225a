"""Batches in, clean rows out: columns, filters, joins, layouts and policies."""
